"""An entry of the list, as lines."""

import os
import time

from textual.strip import Strip

from recall import times
from recall.search.unfinished import Terms
from recall.text import one_line
from recall.tui.lines import fitted, highlighted, line
from recall.tui.listing import Entry

_AGES = (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000))
_WEEK = 7 * 86_400_000
_LEAD = 16  # characters before a detail's first match, where the line is too short for more


def headline(entry: Entry, terms: Terms, width: int, is_selected: bool) -> Strip:
    session = entry.session
    project = os.path.basename(session.repository or session.project or "")
    about = line(
        (f"  {one_line(project, max(8, width // 5))}", "cyan"),
        (f" {one_line(session.source, 12)} {_when(entry.time):>8} ", "dim"),
    )
    title = line(
        ("↳ " if session.relation == "subagent" else "", "dim"),
        (one_line(session.title, 200) or "(no title)", "bold" if terms.text else ""),
    )
    row = fitted(title, width - about.cell_length) + about
    return highlighted(line((row.text, "bold reverse")) if is_selected else row, terms)


def detail(entry: Entry, terms: Terms, width: int) -> Strip:
    text = entry.detail
    marks = terms.marks(text)
    if marks and marks[0][0] > max(_LEAD, width // 3):
        start = marks[0][0] - _LEAD
        text = "…" + text[max(start, text.find(" ", start, marks[0][0]) + 1) :]
    return highlighted(fitted(line((f"  {text}", "dim")), width - 1), terms)


def _when(moment: int) -> str:
    age = times.now() - moment
    if 0 <= age < _WEEK:
        return next((f"{age // size}{unit} ago" for unit, size in _AGES if age >= size), "now")
    local = time.localtime(moment // 1000)
    return time.strftime("%b %d" if local.tm_year == time.localtime().tm_year else "%b %Y", local)
