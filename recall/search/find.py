"""Search, as every front end calls it."""

from typing import NamedTuple

from recall.filters import Filters
from recall.progress import Observer
from recall.records import Event, Session
from recall.search import query as queries
from recall.search import ranking, snippets
from recall.search.snippets import Snippet
from recall.store import events, matching, sessions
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
    stems: list[str]  # for `snippets.find_marks`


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
    if mode != "keyword" and query.text:
        from recall.search.meaning import query_vector

        vector = query_vector(store, query.text, observer)
    ranked = ranking.rank(store, query, vector, scope, offset + limit + 1, every_hit)
    page = ranked[offset : offset + limit]
    stems = list(
        dict.fromkeys(matching.stems(store, " ".join(t.expression() for t in query.terms)))
    )
    found_events = events.by_rows(store, (match.event for match in page))
    found_sessions = sessions.by_rows(store, (match.session for match in page))
    hits = [
        Hit(
            found_sessions[match.session],
            found_events[match.event],
            snippets.make(found_events[match.event].text, stems, query.text, match.start or None),
            round(match.score, 4),
        )
        for match in page
        if match.event in found_events
    ]
    return Results(hits, len(ranked) > offset + limit, stems)
