"""Search, as every front end calls it."""

from typing import NamedTuple

from recall.filters import Filters
from recall.progress import Observer
from recall.records import Event, Session
from recall.search import query as queries
from recall.search import ranking, snippets, spelling
from recall.search.snippets import Snippet
from recall.store import events, postings, sessions
from recall.store.database import Store
from recall.store.scope import Scope

MODES = ("hybrid", "keyword", "semantic")


class Hit(NamedTuple):
    session: Session
    event: Event
    snippet: Snippet
    score: float


class Results(NamedTuple):
    hits: list[Hit]
    has_more: bool


def search(
    store: Store,
    text: str,
    filters: Filters,
    observer: Observer,
    *,
    mode: str = "hybrid",
    limit: int = 10,
    offset: int = 0,
    every_hit: bool = False,
) -> Results:
    """The best hit of each session, or with `every_hit` the best events wherever they are."""
    query = queries.parse(text)
    scope = Scope(store, filters)
    vector = None
    # One snapshot, so that an indexer at work cannot add events between two looks at the index.
    with postings.snapshot(store):
        if mode != "keyword" and query.text:
            from recall.search.meaning import query_vector

            vector = query_vector(store, query.text, observer)
        is_by_meaning = vector and mode == "semantic"
        if not is_by_meaning and (repaired := spelling.repair(store, query.text)) != query.text:
            observer.notice(f"searched for: {repaired}")
            query = queries.parse(repaired)
        stems = queries.highlights(store, query)
        if is_by_meaning:
            query = query._replace(terms=[], phrase=None, pairs=[], literal=None)
        ranked = ranking.rank(store, query, vector, scope, offset + limit + 1, every_hit)
    page = ranked.matches[offset : offset + limit]
    if page and not ranked.is_strong:
        observer.notice("no strong match; these are only the nearest")

    found_events = events.by_rows(store, (match.event for match in page))
    found_sessions = sessions.by_rows(store, (match.session for match in page))
    hits = []
    for score, session_row, row in page:
        session = found_sessions.get(session_row)
        event = found_events.get(row) if row > 0 else events.opening(store, session_row)
        if session and event:  # unless purged this moment
            shown = event.text if row > 0 else session.title
            snippet = snippets.make(
                shown, stems, query.literal or query.text, ranked.passage_starts.get(row)
            )
            hits.append(Hit(session, event, snippet, round(score, 4)))
    return Results(hits, len(ranked.matches) > offset + limit)
