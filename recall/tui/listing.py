"""What the list shows: recent sessions, hits, or the sessions related to one."""

from typing import NamedTuple

from recall.filters import Filters
from recall.progress import Observer
from recall.records import Session
from recall.search import unfinished
from recall.search.find import search
from recall.search.unfinished import Terms
from recall.store import sessions
from recall.store.database import Store
from recall.store.scope import Scope
from recall.text import one_line

PAGE = 30
_DETAIL_WIDTH = 180


class Request(NamedTuple):
    text: str
    filters: Filters
    related_to: Session | None = None


class Entry(NamedTuple):
    session: Session
    time: int
    event: int | None = None  # the row of the hit
    detail: str = ""


class Listing(NamedTuple):
    entries: list[Entry]
    has_more: bool = False
    terms: Terms = Terms()
    notice: str = ""


class Notices(Observer):
    def __init__(self) -> None:
        self.heard: list[str] = []

    def notice(self, message: str) -> None:
        self.heard.append(message)


def fetch(request: Request, limit: int, *, by_meaning: bool = False) -> Listing:
    with Store() as store:
        if request.related_to:
            entries = _related(store, request.related_to, request.filters, limit + 1)
        elif request.text.strip():
            return _hits(store, request, limit, by_meaning)
        else:
            scope = Scope(store, request.filters._replace(conversations_only=True))
            entries = [Entry(s, s.ended) for s in sessions.recent(store, scope, limit + 1)]
    return Listing(entries[:limit], len(entries) > limit)


def _related(store: Store, session: Session, filters: Filters, limit: int) -> list[Entry]:
    from recall.reading import related

    return [
        Entry(o.session, o.session.ended, None, related.describe_files(o) if o.shared_files else "")
        for o in related.find(store, session, filters, limit)
    ]


def _hits(store: Store, request: Request, limit: int, by_meaning: bool) -> Listing:
    wide = unfinished.widened(store, request.text)
    notices = Notices()
    found = search(
        store,
        unfinished.settled(store, request.text) if by_meaning else wide,
        request.filters,
        notices,
        mode="hybrid" if by_meaning else "keyword",
        limit=limit,
    )
    terms = Terms.of(store, wide)
    entries = []
    for session, event, snippet, _ in found.hits:
        detail = snippet.text
        if detail == session.title:  # which is shown anyway
            detail = one_line(event.text, _DETAIL_WIDTH)
        entries.append(Entry(session, event.time, event.row, detail))
    return Listing(entries, found.has_more, terms, "; ".join(reversed(notices.heard)))


def joined(shown: list[Entry], kept: int, found: list[Entry]) -> list[Entry]:
    """The first `kept` entries stay in place. Below them the new order holds, and none is lost."""
    entries: dict[int, Entry] = {}
    for entry in (*shown[:kept], *found, *shown[kept:]):
        entries.setdefault(entry.session.row, entry)
    return list(entries.values())
