"""Comparing what one store holds with what another has purged."""

from collections.abc import Iterator
from typing import Any

from recall.store.connection import Database
from recall.store.history import exclusions
from recall.store.history.insights import SOURCE
from recall.store.history_schema import NOT_REPLACED
from recall.store.rewrite.delete import Deletion

_EVENTS = "SELECT id, digest, type, key, line, time FROM events e WHERE session = ?"


def all_in(db: Database) -> set[int]:
    return set(db.column("SELECT mark FROM purged WHERE typeof(mark) = 'integer'"))


def add(db: Database, marks: set[int]) -> None:
    with db.transaction():
        exclusions.add_purged(db, marks)


def against(source: str, native_id: str, event: list[Any]) -> set[int]:
    """`event` is its digest, type, key, line and time."""
    scopes = (exclusions.session_mark(source, native_id), exclusions.source_mark(source))
    return exclusions.event_marks(scopes, *event)


def stored_under(db: Database, marks: set[int], other: Database) -> tuple[Deletion, set[int]]:
    """What `db` holds that the other store purged, and those of its `marks` that say so."""
    marks = marks - all_in(db)
    # A mark may also fit a twin of what was purged, which that store kept.
    marks -= {mark for *_, fitting in _fitting(other, marks) for mark in fitting}
    found, in_use = Deletion(set(), {}, set()), set()
    for session, part, fitting in _fitting(db, marks):
        in_use |= fitting
        if part == "whole":
            found.sessions.add(session)
        elif session not in found.sessions:
            events = found.events.setdefault(session, set())
            if isinstance(part, int):
                events.add(part)
            else:
                found.titles.add(session)
    return found, in_use


def _fitting(db: Database, marks: set[int]) -> Iterator[tuple[int, int | str, set[int]]]:
    """Each session, what of it is marked ("whole", "title" or an event's row), and by which."""
    if not marks:
        return
    for session, source, native_id, title, parent in db.rows(
        "SELECT id, source, native_id, title, iif(relation = 'subagent', parent, native_id)"
        " FROM sessions"
    ):
        own = exclusions.session_mark(source, native_id)
        if fitting := marks & {own, exclusions.session_mark(source, parent)}:
            yield session, "whole", fitting
        if title and (fitting := marks & {exclusions.title_mark(own)}):
            yield session, "title", fitting
        for row, *event in db.execute(_EVENTS, (session,)):
            if fitting := marks & against(source, native_id, event):
                yield session, row, fitting


def has_events(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM events LIMIT 1"))


def events_only_in(other: Database, db: Database) -> int:
    """How many of the other store's events `db` neither holds nor has purged."""
    held = set(db.column("SELECT digest FROM events"))
    purged = {(session, part) for session, part, _ in _fitting(other, all_in(db))}
    return sum(
        digest not in held and purged.isdisjoint([(session, "whole"), (session, row)])
        for row, session, digest in other.execute(
            "SELECT e.id, session, digest FROM events e JOIN sessions s ON s.id = session"
            f" WHERE {NOT_REPLACED} AND source != '{SOURCE}'"
        )
    )
