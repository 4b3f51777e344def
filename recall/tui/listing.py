"""The list: recent sessions, hits or related sessions, and the lines that show each."""

import os
from datetime import datetime
from typing import NamedTuple

from textual.strip import Strip

from recall import times
from recall.api.reading import Recall
from recall.filters import FilterOptions, Mode
from recall.results import Session
from recall.search.spelling import Terms
from recall.text import one_line
from recall.transcripts import rendering
from recall.tui.lines import fitted, highlighted, line

PAGE = 30
_DETAIL_WIDTH = 180

_AGES = (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000))
_WEEK = 7 * 86_400_000
_LEAD = 16  # characters before a detail's first match, where the line is too short for more


class ListQuery(NamedTuple):
    text: str
    filters: FilterOptions
    related_to: Session | None = None


class ListEntry(NamedTuple):
    session: Session
    time: datetime
    event: int | None = None  # the index of the hit
    detail: str = ""


class Listing(NamedTuple):
    entries: list[ListEntry]
    has_more: bool = False
    terms: Terms = Terms()
    notice: str = ""


def fetch(history: Recall, request: ListQuery, limit: int, *, by_meaning: bool = False) -> Listing:
    if request.related_to:
        others = history.related(request.related_to, limit=limit, **request.filters)
        entries = [ListEntry(s, s.ended, None, rendering.shared_files(s)) for s in others]
        return Listing(entries, others.has_more)
    if not request.text.strip():
        recent = history.sessions(limit=limit, **request.filters)
        return Listing([ListEntry(s, s.ended) for s in recent], recent.has_more)
    query, terms = history.browsing.complete(request.text, has_paused=by_meaning)
    mode: Mode = "hybrid" if by_meaning else "keyword"
    hits = history.search(query, mode=mode, every_hit=False, limit=limit, **request.filters)
    entries = [
        # The title is shown anyway.
        ListEntry(
            h.session,
            h.time,
            h.index,
            one_line(h.text, _DETAIL_WIDTH) if h.snippet == h.title else h.snippet,
        )
        for h in hits
    ]
    return Listing(entries, hits.has_more, terms, "; ".join(reversed(hits.notices)))


def joined(shown: list[ListEntry], kept: int, found: list[ListEntry]) -> list[ListEntry]:
    """The first `kept` entries stay in place. Below them the new order holds, and none is lost."""
    entries: dict[str, ListEntry] = {}
    for entry in (*shown[:kept], *found, *shown[kept:]):
        entries.setdefault(entry.session.id, entry)
    return list(entries.values())


def headline(entry: ListEntry, terms: Terms, width: int, is_selected: bool) -> Strip:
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


def detail(entry: ListEntry, terms: Terms, width: int) -> Strip:
    text = entry.detail
    marks = terms.marks(text)
    if marks and marks[0][0] > max(_LEAD, width // 3):
        start = marks[0][0] - _LEAD
        text = "…" + text[max(start, text.find(" ", start, marks[0][0]) + 1) :]
    return highlighted(fitted(line((f"  {text}", "dim")), width - 1), terms)


def _when(moment: datetime) -> str:
    age = times.now() - round(moment.timestamp() * 1000)
    if 0 <= age < _WEEK:
        return next((f"{age // size}{unit} ago" for unit, size in _AGES if age >= size), "now")
    return moment.strftime("%b %d" if moment.year == datetime.now(moment.tzinfo).year else "%b %Y")
