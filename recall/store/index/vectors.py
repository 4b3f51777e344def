"""Passages' vectors: the prose that waits for them, storing them, and finding the nearest."""

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from recall import times
from recall.records import PROSE
from recall.store.connection import number_list
from recall.store.database import Store
from recall.store.history.scope import Scope

_PASSAGES_PER_TOPIC = 5_000

_ROUGH = "vec_distance_hamming(vec_bit(p.signs), vec_bit(:signs))"
_COSINE = "1 - vec_distance_cosine(vec_int8(v.vector), vec_int8(:vector))"
_LISTED = "IN (SELECT value FROM json_each(:{}))"

PASSAGE_LENGTH = 400
# Past this, a message is a pasted log or file. It stays searchable by its words.
_LONGEST_EMBEDDED = 24_000
_BREAKS = ("\n\n", "\n", ". ", "? ", "。", "; ", ", ", " ")


class Prose(NamedTuple):
    event: int  # for a title: its session's row, negated
    session: int
    is_prompt: bool
    text: str


class PlacedPassage(NamedTuple):
    """A passage, and where it is."""

    digest: int
    session: int
    opens_prompt: bool
    event: int
    start: int
    length: int


def load_extension(store: Store) -> None:
    """By path: importing the sqlite_vec package would import NumPy."""
    from importlib.machinery import PathFinder

    db = store.search
    if not db.value("SELECT 1 FROM pragma_module_list WHERE name = 'vec0'"):
        package = PathFinder.find_spec("sqlite_vec")
        assert package and package.submodule_search_locations
        db.enable_load_extension(True)
        db.load_extension(os.path.join(next(iter(package.submodule_search_locations)), "vec0"))
        db.enable_load_extension(False)


def model_identity(store: Store) -> str | None:
    identity: str | None = store.search.get_meta("model")
    return identity


def backlog_size(store: Store) -> int:
    return int(store.search.value("SELECT count(*) FROM backlog"))


def count(store: Store) -> int:
    return int(store.search.value("SELECT count(*) FROM vectors"))


def has_any(store: Store, identity: str) -> bool:
    return model_identity(store) == identity and bool(
        store.search.value("SELECT 1 FROM passages LIMIT 1")
    )


def is_complete(store: Store, identity: str) -> bool:
    is_waiting = store.search.value("SELECT 1 FROM backlog LIMIT 1")
    return not is_waiting and model_identity(store) in (None, identity)


def note_model_failure(store: Store, identity: str, reason: str) -> None:
    store.search.set_meta("model_failure", f"{identity}\n{times.now()}\n{reason}")


def model_failure(store: Store, identity: str) -> tuple[int, str] | None:
    """When and why this model last could not be had."""
    failed, *rest = (store.search.get_meta("model_failure") or "").split("\n", 2)
    return (int(rest[0]), rest[1]) if failed == identity else None


def adopt_model(store: Store, identity: str) -> None:
    """Make this the model of all vectors, dropping those of another."""
    db = store.search
    with db.transaction():
        db.execute("DELETE FROM meta WHERE key = 'model_failure'")
        if model_identity(store) not in (None, identity):
            db.execute(
                f"""
                DELETE FROM vectors; DELETE FROM passages; DELETE FROM topics;
                INSERT OR IGNORE INTO backlog SELECT id, time FROM events e
                WHERE id <= (SELECT value FROM main.meta WHERE key = 'indexed_through')
                    AND {PROSE.sql};
                INSERT OR IGNORE INTO backlog SELECT -id, ended FROM sessions WHERE title NOT NULL
                """
            )
        db.set_meta("model", identity)


def newest_waiting(store: Store, limit: int) -> tuple[str, list[Prose]]:
    """The index's epoch, and the newest entries of the backlog."""
    epoch = store.search.get_meta("epoch")
    found = store.search.rows(
        """
        SELECT b.event, coalesce(e.session, -b.event),
            coalesce(e.type NOT IN ('assistant', 'summary'), 1), s.title, e.block, e.start, e.length
        FROM (SELECT event FROM backlog ORDER BY time DESC LIMIT ?) b
        LEFT JOIN events e ON e.id = b.event LEFT JOIN sessions s ON s.id = -b.event
        ORDER BY b.event
        """,
        (limit,),
    )
    return epoch, [
        Prose(event, session, is_prompt, title or store.blocks.text(block, start or 0, length or 0))
        for event, session, is_prompt, title, block, start, length in found
    ]


def missing(store: Store, digests: Iterable[int]) -> list[int]:
    return store.search.column(
        "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT digest FROM vectors)",
        (number_list(digests),),
    )


def add(
    store: Store,
    epoch: str,
    finished: list[Prose],
    vectors: dict[int, bytes],
    placed: list[PlacedPassage],
    mean: Callable[[list[tuple[bytes, int]]], bytes],
) -> None:
    """Store new vectors, by digest. `mean` makes a topic of vectors and their passages' lengths."""
    load_extension(store)
    db = store.search
    with db.transaction():
        if not store.is_index_in_epoch(epoch):
            return  # the text they came from may have been purged meanwhile
        db.executemany(
            "DELETE FROM passages WHERE session = ? AND opens_prompt AND event = ?",
            [(prose.session, prose.event) for prose in finished if prose.event < 0],
        )
        db.executemany("INSERT INTO vectors (digest, vector) VALUES (?, ?)", vectors.items())
        db.executemany(
            "INSERT OR REPLACE INTO passages SELECT ?2, ?3, ?4, ?5, ?6, id,"
            " vec_quantize_binary(vec_int8(vector)) FROM vectors WHERE digest = ?1",
            placed,
        )
        for session in {passage.session for passage in placed}:
            members = db.rows(
                "SELECT v.vector, p.length FROM passages p JOIN vectors v ON v.id = p.vector"
                " WHERE p.session = ? LIMIT ?",
                (session, _PASSAGES_PER_TOPIC),
            )
            db.execute(
                "INSERT OR REPLACE INTO topics (session, vector) VALUES (?, ?)",
                (session, mean(members)),
            )
        db.executemany(
            "DELETE FROM backlog WHERE event = ?", [(prose.event,) for prose in finished]
        )


def drop_unused(store: Store) -> None:
    """Delete each vector whose passage is no longer stored. The index must be current."""

    db = store.search
    if not count(store):
        return
    with db.transaction():
        _, waiting = newest_waiting(store, -1)
        wanted = {digest for prose in waiting for digest, _, _ in split_passages(prose.text)}
        db.execute(
            "DELETE FROM vectors WHERE id NOT IN (SELECT vector FROM passages)"
            " AND digest NOT IN (SELECT value FROM json_each(?))",
            (number_list(wanted),),
        )


class NearPassage(NamedTuple):
    session: int
    opens_prompt: bool
    event: int  # for a title: its session's row, negated
    start: int
    length: int
    cosine: float


class Neighbours:
    """Looks near one vector. With `events`, only among those.

    Comparing sign bits is six times faster than comparing bytes but rough, so bits choose the
    passages and bytes score them.
    """

    def __init__(self, store: Store, vector: bytes, scope: Scope, events: set[int] | None) -> None:
        load_extension(store)
        self._db = store.search
        signs = self._db.value("SELECT vec_quantize_binary(vec_int8(?))", (vector,))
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

    def nearest(self, limit: int) -> list[NearPassage]:
        return self._scored("", f"ORDER BY {_ROUGH} LIMIT :limit", limit=limit)

    def nearest_in_each(self, sessions: Iterable[int] | None) -> list[NearPassage]:
        """For each session, or for all, its nearest prompt and its nearest other passage."""
        among = "" if sessions is None else f"AND p.session {_LISTED.format('sessions')}"
        return self._scored(
            f", min({_ROUGH})",
            f"{among} GROUP BY p.session, p.opens_prompt",
            sessions=number_list(sessions or ()),
        )

    def of_events(self, events: Iterable[tuple[int, int]]) -> list[NearPassage]:
        """Every passage of these (session, event) pairs."""
        return self._scored(
            "",
            "AND (p.session, p.opens_prompt, p.event) IN (SELECT value ->> 0, flag.column1,"
            " value ->> 1 FROM json_each(:pairs), (VALUES (0), (1)) flag)",
            pairs=number_list(map(list, events)),
        )

    def topics(self, sessions: Iterable[int]) -> dict[int, float]:
        found = self._db.rows(
            f"SELECT session, {_COSINE} FROM topics v WHERE session {_LISTED.format('sessions')}",
            {**self._values, "sessions": number_list(sessions)},
        )
        return dict(found)

    def _scored(self, extra_column: str, rest: str, **values: Any) -> list[NearPassage]:
        found = self._db.execute(
            f"WITH c AS MATERIALIZED (SELECT p.session, p.opens_prompt, p.event, p.start, p.length,"
            f" p.vector {extra_column} FROM {self._source} WHERE {self._condition} {rest})"
            f" SELECT session, opens_prompt, event, start, length, {_COSINE}"
            " FROM c CROSS JOIN vectors v ON v.id = c.vector",
            {**self._values, **values},
        )
        return list(map(NearPassage._make, found))


def similar_sessions(
    store: Store, session_row: int, scope: Scope, limit: int
) -> list[tuple[int, float]]:
    """The other sessions in scope whose topics are nearest, with their cosines."""
    topic = store.search.value("SELECT vector FROM topics WHERE session = ?", (session_row,))
    if topic is None:
        return []
    load_extension(store)
    return store.search.rows(
        f"SELECT s.id, {_COSINE} AS cosine FROM sessions s CROSS JOIN topics v ON v.session = s.id"
        f" WHERE s.id != :own AND {scope.sessions} ORDER BY cosine DESC LIMIT :limit",
        {**scope.values, "vector": topic, "own": session_row, "limit": limit},
    )


def split_passages(text: str) -> list[tuple[int, int, str]]:
    """The digest, start and text of each passage. Cuts fall at the strongest nearby break."""
    import xxhash  # a search loads this module, and never calls it

    passages = []
    start, stop = 0, min(len(text), _LONGEST_EMBEDDED)
    while start < stop:
        end = stop
        if stop - start > PASSAGE_LENGTH * 5 // 4:
            earliest, latest = start + PASSAGE_LENGTH * 5 // 8, start + PASSAGE_LENGTH * 9 // 8
            cuts = (text.rfind(mark, earliest, latest) + 1 for mark in _BREAKS)
            end = next(filter(None, cuts), latest)
        if passage := " ".join(text[start:end].split()):
            passages.append((xxhash.xxh3_64_intdigest(passage.encode()) >> 1, start, passage))
        start = end
    return passages
