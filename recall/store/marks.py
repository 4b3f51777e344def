"""Marks: 64-bit hashes by which purged or ignored history is known without holding any of it."""

from collections.abc import Iterable

import apsw
import xxhash

from recall.store.connection import column, number_list


def of_session(source: str, native_id: str) -> int:
    return _hash("session", source, native_id)


def of_source(source: str) -> int:
    """As an event's scope: it is kept out of every session, later forks included."""
    return _hash("source", source)


def of_title(session_mark: int) -> int:
    return _hash("title", session_mark)


def of_content(scope: int, digest: int) -> int:
    return scope ^ digest


def of_place(scope: int, event_type: str, key: int | None, line: int | None, time: int) -> int:
    """Knows an event even when a newer plugin words it differently."""
    return scope ^ (_hash(event_type, line, time) if key is None else _hash(event_type, key))


def of_event(
    scopes: Iterable[int],
    digest: int,
    event_type: str,
    key: int | None,
    line: int | None,
    time: int,
) -> set[int]:
    """Every mark that would keep this event out."""
    unscoped = (of_content(0, digest), of_place(0, event_type, key, line, time))
    return {scope ^ mark for scope in scopes for mark in unscoped}


def purged_among(db: apsw.Connection, marks: Iterable[int]) -> set[int]:
    return set(
        column(
            db,
            "SELECT mark FROM purged WHERE mark IN (SELECT value FROM json_each(?))",
            (number_list(marks),),
        )
    )


def add_purged(db: apsw.Connection, marks: Iterable[int]) -> None:
    db.executemany("INSERT OR IGNORE INTO purged VALUES (?)", ((mark,) for mark in marks))


def _hash(*parts: object) -> int:
    data = "\0".join(map(str, parts)).encode(errors="replace")
    return xxhash.xxh3_64_intdigest(data) - (1 << 63)
