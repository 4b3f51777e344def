"""Passages' vectors in search.db, and the prose that still waits for them."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from recall import times
from recall.records import MESSAGE_TYPES, SLASH_COMMAND
from recall.store import epochs
from recall.store.connection import (
    column,
    get_meta,
    number_list,
    rows,
    set_meta,
    transaction,
    value,
)
from recall.store.database import Store

_PASSAGES_PER_TOPIC = 5_000


class Prose(NamedTuple):
    event: int  # for a title: its session's row, negated
    session: int
    is_prompt: bool
    text: str


class Placed(NamedTuple):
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
    if not value(db, "SELECT 1 FROM pragma_module_list WHERE name = 'vec0'"):
        package = PathFinder.find_spec("sqlite_vec")
        assert package and package.submodule_search_locations
        db.enable_load_extension(True)
        db.load_extension(os.path.join(next(iter(package.submodule_search_locations)), "vec0"))
        db.enable_load_extension(False)


def model_identity(store: Store) -> str | None:
    identity: str | None = get_meta(store.search, "model")
    return identity


def backlog_size(store: Store) -> int:
    return int(value(store.search, "SELECT count(*) FROM backlog"))


def count(store: Store) -> int:
    return int(value(store.search, "SELECT count(*) FROM vectors"))


def has_any(store: Store, identity: str) -> bool:
    return model_identity(store) == identity and bool(
        value(store.search, "SELECT 1 FROM passages LIMIT 1")
    )


def is_complete(store: Store, identity: str) -> bool:
    is_waiting = value(store.search, "SELECT 1 FROM backlog LIMIT 1")
    return not is_waiting and model_identity(store) in (None, identity)


def note_model_failure(store: Store, identity: str, reason: str) -> None:
    set_meta(store.search, "model_failure", f"{identity}\n{times.now()}\n{reason}")


def model_failure(store: Store, identity: str) -> tuple[int, str] | None:
    """When and why this model last could not be had."""
    failed, *rest = (get_meta(store.search, "model_failure") or "").split("\n", 2)
    return (int(rest[0]), rest[1]) if failed == identity else None


def adopt_model(store: Store, identity: str) -> None:
    """Make this the model of all vectors, dropping those of another."""
    db = store.search
    with transaction(db):
        db.execute("DELETE FROM meta WHERE key = 'model_failure'")
        if model_identity(store) not in (None, identity):
            db.execute(
                f"""
                DELETE FROM vectors; DELETE FROM passages; DELETE FROM topics;
                INSERT OR IGNORE INTO backlog SELECT id, time FROM events
                WHERE id <= (SELECT value FROM main.meta WHERE key = 'indexed_through')
                    AND (type IN {MESSAGE_TYPES}
                         OR (type, tool) = ('tool_call', '{SLASH_COMMAND}'));
                INSERT OR IGNORE INTO backlog SELECT -id, ended FROM sessions WHERE title NOT NULL
                """
            )
        set_meta(db, "model", identity)


def newest_waiting(store: Store, limit: int) -> tuple[str, list[Prose]]:
    """The index's epoch, and the newest entries of the backlog."""
    epoch = get_meta(store.search, "epoch")
    found = rows(
        store.search,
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
    return column(
        store.search,
        "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT digest FROM vectors)",
        (number_list(digests),),
    )


def add(
    store: Store,
    epoch: str,
    finished: list[Prose],
    vectors: dict[int, bytes],
    placed: list[Placed],
    mean: Callable[[list[tuple[bytes, int]]], bytes],
) -> None:
    """Store new vectors, by digest. `mean` makes a topic of vectors and their passages' lengths."""
    load_extension(store)
    db = store.search
    with transaction(db):
        if not epochs.still_holds(store, epoch):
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
            members = rows(
                db,
                "SELECT v.vector, p.length FROM passages p JOIN vectors v ON v.id = p.vector"
                " WHERE p.session = ? LIMIT ?",
                (session, _PASSAGES_PER_TOPIC),
            )
            db.execute("INSERT OR REPLACE INTO topics VALUES (?, ?)", (session, mean(members)))
        db.executemany("DELETE FROM backlog WHERE event = ?", [prose[:1] for prose in finished])


def drop_unused(store: Store) -> None:
    """Delete each vector whose passage is no longer stored. The index must be current."""
    from recall.embedding import passages

    db = store.search
    if not count(store):
        return
    with transaction(db):
        _, waiting = newest_waiting(store, -1)
        wanted = {digest for prose in waiting for digest, _, _ in passages.split(prose.text)}
        db.execute(
            "DELETE FROM vectors WHERE id NOT IN (SELECT vector FROM passages)"
            " AND digest NOT IN (SELECT value FROM json_each(?))",
            (number_list(wanted),),
        )
