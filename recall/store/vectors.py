"""Passages' vectors in search.db, and the prose that still waits for them."""

from collections.abc import Iterable

from recall import times
from recall.records import MESSAGE_TYPES, SLASH_COMMAND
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
                DELETE FROM vectors; DELETE FROM passages;
                INSERT OR IGNORE INTO backlog SELECT id, time FROM events
                WHERE id <= (SELECT value FROM main.meta WHERE key = 'indexed_through')
                    AND (type IN {MESSAGE_TYPES}
                         OR (type, tool) = ('tool_call', '{SLASH_COMMAND}'));
                INSERT OR IGNORE INTO backlog SELECT -id, ended FROM sessions WHERE title NOT NULL
                """
            )
        set_meta(db, "model", identity)


def newest_waiting(store: Store, limit: int) -> tuple[str, dict[int, str]]:
    """The index's epoch, and the texts of the newest entries of the backlog."""
    epoch = get_meta(store.search, "epoch")
    found = rows(
        store.search,
        """
        SELECT b.event, s.title, e.block, e.start, e.length
        FROM (SELECT event FROM backlog ORDER BY time DESC LIMIT ?) b
        LEFT JOIN events e ON e.id = b.event LEFT JOIN sessions s ON s.id = -b.event
        """,
        (limit,),
    )
    return epoch, {event: title or store.blocks.text(*span) for event, title, *span in found}


def missing(store: Store, digests: Iterable[int]) -> list[int]:
    return column(
        store.search,
        "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT digest FROM vectors)",
        (number_list(digests),),
    )


def add(
    store: Store,
    epoch: str,
    finished: list[int],
    vectors: dict[int, bytes],
    passages: list[tuple[int, int, int]],
) -> None:
    """Store vectors by digest, and passages as (digest, event, start)."""
    db = store.search
    with transaction(db):
        if get_meta(db, "epoch") != epoch:
            return  # the text they came from may have been purged meanwhile
        if titles := [event for event in finished if event < 0]:
            db.execute(
                "DELETE FROM passages WHERE event IN (SELECT value FROM json_each(?))",
                (number_list(titles),),
            )
        db.executemany("INSERT INTO vectors (digest, vector) VALUES (?, ?)", vectors.items())
        db.executemany(
            "INSERT OR IGNORE INTO passages SELECT id, ?2, ?3 FROM vectors WHERE digest = ?1",
            passages,
        )
        db.executemany("DELETE FROM backlog WHERE event = ?", [(event,) for event in finished])
