"""Styled lines. Text has the terminal's own sixteen colours, which suit its background."""

import os
from collections.abc import Iterator
from functools import cache

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from recall.search.spelling import Terms
from recall.text import sanitise

# Fixed, since the yellow of some palettes is grey, and their black is too.
_MARK = "not dim not reverse color(16) on color(221)"
_MARK_WITHOUT_COLOUR = "not dim bold underline"

Piece = tuple[str, str]  # sanitised text, and the name of its style


@cache
def style(name: str) -> Style:
    return Style.parse(name)


def line(*pieces: Piece) -> Strip:
    return Strip([Segment(text, style(name)) for text, name in pieces if text])


def fitted(strip: Strip, width: int) -> Strip:
    """Exactly this wide."""
    if strip.cell_length > width > 0:
        return strip.crop(0, width - 1) + line(("…", "dim"))
    return strip.adjust_cell_length(max(0, width), style(""))


def wrapped(text: str, width: int, look: str = "") -> list[Strip]:
    """Text as it was written. Rich's own wrapping takes seconds over a long log."""
    rows = sanitise(text).expandtabs(4).split("\n")
    return [line((part, look)) for row in rows for part in _broken(row, width)]


def _broken(row: str, width: int) -> Iterator[str]:
    start = 0
    while True:
        part = row[start : start + width]
        if cell_len(part) > width:
            part = chop_cells(part, width)[0] or part[0]
        if start + len(part) >= len(row):
            yield part
            return
        part = part[: part.rfind(" ", 1) + 1] or part
        yield part
        start += len(part)


def highlighted(strip: Strip, terms: Terms) -> Strip:
    text = strip.text
    if not (marks := terms.marks(text)):
        return strip
    mark = style(_MARK_WITHOUT_COLOUR if os.environ.get("NO_COLOR") else _MARK)
    parts, done = [], 0
    for start, end in marks:
        first, last = max(done, cell_len(text[:start])), max(done, cell_len(text[:end]))
        marked = Segment.apply_style(strip.crop(first, last), post_style=mark)
        parts += [*strip.crop(done, first), *marked]
        done = last
    return Strip([*parts, *strip.crop(done)])
