"""The passages and sessions whose vectors are near another, through sqlite-vec.

Comparing sign bits is six times faster than comparing bytes but rough, so bits choose the
passages and bytes score them.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from recall.store import vectors
from recall.store.connection import number_list, rows, value
from recall.store.database import Store
from recall.store.scope import Scope

_ROUGH = "vec_distance_hamming(vec_bit(p.signs), vec_bit(:signs))"
_COSINE = "1 - vec_distance_cosine(vec_int8(v.vector), vec_int8(:vector))"
_LISTED = "IN (SELECT value FROM json_each(:{}))"


class Passage(NamedTuple):
    session: int
    opens_prompt: bool
    event: int  # for a title: its session's row, negated
    start: int
    length: int
    cosine: float


class Neighbours:
    """Looks near one vector. With `events`, only among those."""

    def __init__(self, store: Store, vector: bytes, scope: Scope, events: set[int] | None) -> None:
        vectors.load_extension(store)
        self._db = store.search
        signs = value(self._db, "SELECT vec_quantize_binary(vec_int8(?))", (vector,))
        self._values = {**scope.values, "vector": vector, "signs": signs}
        self._source, conditions = "passages p", ["1"]
        if scope.session_rows is not None:
            conditions.append(f"p.session {_LISTED.format('chosen')}")
        if scope.narrows_events:
            self._source += " CROSS JOIN events e ON e.id = p.event"
            conditions.append(scope.within_session)
        if events is not None:
            self._values["required"] = number_list(events)
            conditions.append(f"+p.event {_LISTED.format('required')}")
        self._condition = " AND ".join(conditions)

    def nearest(self, limit: int) -> list[Passage]:
        return self._scored("", f"ORDER BY {_ROUGH} LIMIT :limit", limit=limit)

    def nearest_in_each(self, sessions: Iterable[int] | None) -> list[Passage]:
        """For each session, or for all, its nearest prompt and its nearest other passage."""
        among = "" if sessions is None else f"AND p.session {_LISTED.format('sessions')}"
        return self._scored(
            f", min({_ROUGH})",
            f"{among} GROUP BY p.session, p.opens_prompt",
            sessions=number_list(sessions or ()),
        )

    def of_events(self, events: Iterable[tuple[int, int]]) -> list[Passage]:
        """Every passage of these (session, event) pairs."""
        return self._scored(
            "",
            "AND (p.session, p.opens_prompt, p.event) IN (SELECT value ->> 0, flag.column1,"
            " value ->> 1 FROM json_each(:pairs), (VALUES (0), (1)) flag)",
            pairs=number_list(map(list, events)),
        )

    def topics(self, sessions: Iterable[int]) -> dict[int, float]:
        found = rows(
            self._db,
            f"SELECT session, {_COSINE} FROM topics v WHERE session {_LISTED.format('sessions')}",
            {**self._values, "sessions": number_list(sessions)},
        )
        return dict(found)

    def _scored(self, extra_column: str, rest: str, **values: Any) -> list[Passage]:
        found = self._db.execute(
            f"WITH c AS MATERIALIZED (SELECT p.session, p.opens_prompt, p.event, p.start, p.length,"
            f" p.vector {extra_column} FROM {self._source} WHERE {self._condition} {rest})"
            f" SELECT session, opens_prompt, event, start, length, {_COSINE}"
            " FROM c CROSS JOIN vectors v ON v.id = c.vector",
            {**self._values, **values},
        )
        return list(map(Passage._make, found))


def similar_sessions(
    store: Store, session_row: int, scope: Scope, limit: int
) -> list[tuple[int, float]]:
    """The other sessions in scope whose topics are nearest, with their cosines."""
    topic = value(store.search, "SELECT vector FROM topics WHERE session = ?", (session_row,))
    if topic is None:
        return []
    vectors.load_extension(store)
    return rows(
        store.search,
        f"SELECT s.id, {_COSINE} AS cosine FROM sessions s CROSS JOIN topics v ON v.session = s.id"
        f" WHERE s.id != :own AND {scope.sessions} ORDER BY cosine DESC LIMIT :limit",
        {**scope.values, "vector": topic, "own": session_row, "limit": limit},
    )
