"""Comparing what one store holds with what another has purged."""

from collections.abc import Iterator
from typing import Any

from recall.store.connection import Database
from recall.store.history import exclusions, moves, namesakes
from recall.store.history.insights import SOURCE
from recall.store.history_schema import NOT_REPLACED
from recall.store.rewrite.delete import Deletion

_EVENTS = """
SELECT id, copied AND key IS NULL, digest, type, key, line, time FROM events WHERE session = ?
"""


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
    # A mark may also fit a twin that the other store kept. Only a session has no twin.
    marks -= {mark for *_, fitting in _fitting(other, marks) for mark in fitting} - {
        exclusions.session_mark(*name) for name in db.rows("SELECT source, native_id FROM sessions")
    }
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
    for session, source, native_id, title, parent, relation, born in db.rows(
        "SELECT id, source, native_id, title, parent, relation, details ->> 'born' FROM sessions"
    ):
        if namesakes.is_other_than_purged(marks, source, native_id, born):
            continue
        if (contents := set(moves.content_marks(db, session))) and contents <= marks:
            yield session, "whole", contents
        own = exclusions.session_mark(source, native_id)
        of_parent = marks & {exclusions.session_mark(source, parent)} if parent else set()
        if fitting := marks & {own} | (of_parent if relation == "subagent" else set()):
            yield session, "whole", fitting
        of_title = {exclusions.title_mark(own)}
        for row, is_bare_copy, *event in db.execute(_EVENTS, (session,)):
            fitting = marks & against(source, native_id, event)
            if fitting := fitting | (of_parent if is_bare_copy else set()):
                of_title.add(exclusions.title_text_mark(source, title))  # it may be a fork's
                yield session, row, fitting
        if title and (fitting := marks & of_title):
            yield session, "title", fitting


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
