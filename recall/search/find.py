"""A search from its text to its hits."""

from collections.abc import Callable
from contextlib import ExitStack

from recall.errors import UsageError
from recall.filters import MODES, Filters
from recall.results import Hit
from recall.search import query as queries
from recall.search import ranking, snippets, spelling
from recall.store.database import Store
from recall.store.history import events, sessions
from recall.store.history.scope import Scope
from recall.store.index import fulltext


def search(
    store: Store,
    filters: Filters,
    limit: int,
    offset: int,
    *,
    text: str,
    mode: str,
    every_hit: bool,
) -> list[Hit]:
    """The best hit of each session, or with `every_hit` the best events wherever they are."""
    if not text.strip():
        raise UsageError("what to search for is missing. Try: recall import cycle")
    if mode not in MODES:
        raise UsageError(f"there is no mode {mode!r}. Choose from {', '.join(MODES)}.")
    query = queries.parse(text)
    scope = Scope(store, filters)
    vector: Callable[[], bytes | None] = bytes
    # One snapshot, so that an indexer at work cannot add events between two looks at the index.
    with fulltext.snapshot(store), ExitStack() as stack:
        if mode != "keyword" and query.text:
            from recall.search.meaning import query_vector

            vector = query_vector(store, query.text, stack)
        is_by_meaning = mode == "semantic" and vector()
        if not is_by_meaning and (repaired := spelling.repair(store, query, scope)) != query:
            store.notice(f"also searched for: {repaired.text}")
            query = repaired
        stems = queries.highlights(store, query)
        if is_by_meaning:
            query = query._replace(terms=[], phrase=None, pairs=[], literal=None)
        ranked = ranking.rank(store, query, vector, scope, offset + limit, every_hit)
    page = ranked.matches[offset:]
    if not text.isascii():
        _name_misread_notes(store, scope)
    if page and not ranked.is_strong:
        store.notice("no strong match; these are only the nearest")

    found_events = events.by_rows(store, (match.event for match in page))
    found_sessions = sessions.by_rows(store, (match.session for match in page))
    hits = []
    for score, session_row, row in page:
        session = found_sessions.get(session_row)
        event = found_events.get(row) if row > 0 else events.opening(store, session_row)
        if session and event:  # unless purged this moment
            shown = event.text if row > 0 else session.title
            snippet, marks = snippets.make(
                shown, stems, query.literal or query.text, ranked.passage_starts.get(row)
            )
            sessions.public(store, session)  # or the event would look its session up again
            fields = vars(events.public(store, event))
            hits.append(Hit(**fields, snippet=snippet, marks=marks, score=round(score, 4)))
    return hits


def _name_misread_notes(store: Store, scope: Scope) -> None:
    from recall.sources.jobs import NOT_UTF8
    from recall.store.history import units

    if paths := units.notes_with_problem(store, scope, NOT_UTF8):
        more = f" (and {len(paths) - 1:,} more)" if paths[1:] else ""
        store.notice(
            f"{store.caller.abbreviate(paths[0])}{more} is not UTF-8, so its accented and"
            " non-Latin words cannot be found. Save it as UTF-8"
        )
