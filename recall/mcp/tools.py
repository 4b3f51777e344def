"""The tools that find things. Each takes the arguments that its schema names."""

from collections.abc import Callable

from recall import times
from recall.agents import caller
from recall.background import client
from recall.mcp import reading_tools
from recall.mcp.request import BUDGET, Answer, Request
from recall.paths import abbreviate
from recall.reading import related, transcript
from recall.records import Session
from recall.search import find
from recall.store import sessions
from recall.store.database import Store
from recall.store.scope import Scope
from recall.text import one_line

_HITS = 5
_SESSIONS = 10
_MOST_ROWS = 50
_DEFAULT_SEARCH_BUDGET = 2_000


def search(
    store: Store,
    request: Request,
    query: str,
    session_id: str | None = None,
    limit: int | None = None,
    offset: int = 0,
    **typed: str,
) -> Answer:
    filters = request.filters(store, **typed)
    if session_id:
        filters = filters._replace(session=request.reference(store, session_id)[0].id)
    else:
        filters = filters._replace(live_context=caller.live_context(store, request.callers))
    if store.writable and sessions.any_stored(store):
        client.ensure_running()  # or this server would load a copy of the model for itself
    results = find.search(
        store, query, filters, request,
        limit=min(limit or _HITS, _MOST_ROWS), offset=offset, every_hit=bool(session_id),
    )  # fmt: skip
    rows = [
        f"{_line(store, hit.session, hit.event.time, f'#{hit.event.number}')}\n"
        f"  {transcript.label(hit.event).partition(' ')[2]}: {hit.snippet.marked()}"
        for hit in results.hits
    ]
    budget = BUDGET if limit else _DEFAULT_SEARCH_BUDGET
    return _page(request, rows, results.has_more, offset, budget)


def list_sessions(
    store: Store, request: Request, limit: int = _SESSIONS, offset: int = 0, **typed: str
) -> Answer:
    filters = request.filters(store, **typed)._replace(conversations_only=True)
    limit = min(limit, _MOST_ROWS)
    found = sessions.recent(store, Scope(store, filters), limit + 1, offset)
    rows = [
        _line(store, session, session.ended) + "  (your own)" * (session in request.callers)
        for session in found[:limit]
    ]
    return _page(request, rows, len(found) > limit, offset)


def list_related(
    store: Store, request: Request, session_id: str, limit: int = _HITS, offset: int = 0
) -> Answer:
    session, _ = request.reference(store, session_id)
    limit = min(limit, _MOST_ROWS)
    found = related.find(store, session, request.filters(store), limit + 1, offset)
    rows = [
        _line(store, other.session, other.session.ended)
        + (f"\n  {related.describe_files(other)}" if other.shared_files else "")
        for other in found[:limit]
    ]
    return _page(request, rows, len(found) > limit, offset)


def _line(store: Store, session: Session, time: int, event: str = "") -> str:
    facts = (
        one_line(sessions.short_id(store, session) + event, 300),
        times.short(time),
        one_line(abbreviate(session.project or ""), 100),
        one_line(session.title, 70),
    )
    return "  ".join(filter(None, facts))


def _page(
    request: Request, rows: list[str], has_more: bool, offset: int, budget: int = BUDGET
) -> Answer:
    if not rows:
        return Answer("", "Nothing found.")
    shown = rows[:1]
    for row in rows[1:]:
        if len("\n".join([*shown, row])) > budget:
            break
        shown.append(row)
    is_cut = has_more or len(shown) < len(rows)
    return Answer("\n".join(shown), request.more(offset=offset + len(shown)) if is_cut else "")


BY_NAME: dict[str, Callable[..., Answer]] = {
    "recall_search": search,
    "recall_get": reading_tools.get,
    "recall_transcript": reading_tools.read_transcript,
    "recall_sessions": list_sessions,
    "recall_related": list_related,
    "recall_file": reading_tools.read_file,
}
