"""Keeping out of the store what was purged, and what `.recallignore` covers.

A mark is a 64-bit hash, by which such history is recognised without holding any of it.
"""

from collections.abc import Iterable

import xxhash

from recall.privacy import ignore
from recall.privacy.ignore import IgnoreRules
from recall.records import StoredEvent
from recall.store.connection import Database, number_list
from recall.store.database import Store
from recall.store.history.incoming import Batch, NewEvent, SessionPart, UnitName, paths_of
from recall.store.history_schema import IMPORTED

UNQUOTED_PROBLEM = "not understood"


def session_mark(source: str, native_id: str) -> int:
    return _hash("session", source, native_id)


def source_mark(source: str) -> int:
    """Combined with an event's mark, it keeps the event out of all of a source's sessions."""
    return _hash("source", source)


def title_mark(session_mark: int) -> int:
    return _hash("title", session_mark)


def title_text_mark(source: str, title: str) -> int:
    """Keeps a purged title from coming back with a later fork."""
    return _hash("title", source, title)


def purged_copies_mark(session_mark: int) -> int:
    """Says that a session is the fork of something purged, whose title it may have."""
    return mark("purged copies", session_mark)


def content_mark(scope: int, digest: int) -> int:
    return scope ^ digest


def place_mark(scope: int, event_type: str, key: int | None, line: int | None, time: int) -> int:
    """Recognises an event even when a newer plugin words it differently."""
    return scope ^ (_hash(event_type, line, time) if key is None else _hash(event_type, key))


def event_marks(
    scopes: Iterable[int],
    digest: int,
    event_type: str,
    key: int | None,
    line: int | None,
    time: int,
) -> set[int]:
    """Every mark that would keep this event out."""
    unscoped = (content_mark(0, digest), place_mark(0, event_type, key, line, time))
    return {scope ^ mark for scope in scopes for mark in unscoped}


def purged_among(db: Database, marks: Iterable[int]) -> set[int]:
    return set(
        db.column(
            "SELECT mark FROM purged WHERE mark IN (SELECT value FROM json_each(?))",
            (number_list(marks),),
        )
    )


def add_purged(db: Database, marks: Iterable[int]) -> None:
    db.executemany("INSERT OR IGNORE INTO purged VALUES (?)", ((mark,) for mark in marks))


def mark(kind: str, *parts: object) -> int:
    """For the marks that other modules define."""
    return _hash(kind, *parts)


def _hash(*parts: object) -> int:
    data = "\0".join(map(str, parts)).encode(errors="replace")
    return xxhash.xxh3_64_intdigest(data) - (1 << 63)


def is_remembered_as_ignored(db: Database, mark: int) -> bool:
    return bool(db.value("SELECT 1 FROM ignored_sessions WHERE mark = ?", (mark,)))


def shows_ignored(
    rules: IgnoreRules,
    project: str | None,
    event: NewEvent | StoredEvent,
    text: str,
    paths: list[str],
) -> bool:
    """For an event that is stored, here or in a backup. A worker judges the rest as it reads."""
    return any(rules.covers_file(path, project) for path in paths) or rules.covers_tool(
        event.type, event.tool, event.shell, text, project
    )


class Exclusions:
    """For one run of indexing or importing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = db = store.history
        self._rules = IgnoreRules(store.caller)
        self._has_marks = bool(db.value("SELECT 1 FROM purged LIMIT 1"))
        self._ignored_calls: set[tuple[int, int | None]] = set()
        self.excluded_from: set[UnitName] = set()
        self.partly_ignored: set[UnitName] = set()
        self._met = ignore.remembered(store.caller)
        self._follow_changed_rules()

    def _rules_mark(self) -> int | None:
        usual = map(ignore.lines_of, ignore.usual_files(self._store.caller))
        lines = [line for file in (*usual, *self._met.values()) for line in file if line]
        return _hash(*lines) if lines else None

    def _follow_changed_rules(self) -> None:
        """Read again all that the former rules kept out, and what is stored under a masked path."""
        db, current = self._db, self._rules_mark()
        if db.get_meta("ignore_rules") != current:
            again = (
                "IN (SELECT unit FROM withheld_units UNION SELECT unit FROM session_units"
                " JOIN sessions ON id = session WHERE instr(project, '[REDACTED:'))"
            )
            if self._met:
                ignore.remember(self._store.caller)
            with db.transaction():
                db.execute(
                    f"UPDATE units SET stamp = NULL WHERE id {again};"
                    f"DELETE FROM cursors WHERE unit {again};"
                    "DELETE FROM ignored_sessions"
                )
                db.set_meta("ignore_rules", current)

    def screen(self, batch: Batch) -> Batch:
        """The batch without what is purged, or belongs to an ignored session."""
        unit = batch.unit
        if batch.ignored_by is not None:
            self.partly_ignored.add(unit)
            self.excluded_from.add(unit)
            if not batch.ignored_by <= self._met.keys():
                ignore.remember(self._store.caller, batch.ignored_by)
                self._met = ignore.remembered(self._store.caller)
                self._db.set_meta("ignore_rules", self._rules_mark())
        parts = [self._screen(unit, part) for part in batch.parts]
        if any(admitted is not part for admitted, part in zip(parts, batch.parts, strict=True)):
            self.excluded_from.add(unit)
        if unit not in self.excluded_from:
            return batch
        # A plugin's complaint may quote the line that it failed on.
        problem = UNQUOTED_PROBLEM if batch.bad_lines else batch.problem
        return batch._replace(parts=list(filter(None, parts)), problem=problem)

    def admit(self, source: str, path: str, part: SessionPart) -> SessionPart | None:
        """What may be stored of a part that another store read from `path`."""
        own, events = session_mark(source, part.native_id), []
        for event in part.events:
            paths = [path for c in event.changes for path in paths_of(c.path, c.details)]
            text = event.text.decode(errors="replace")
            if (own, event.call) not in self._ignored_calls and not shows_ignored(
                self._rules, part.project, event, text, paths
            ):
                events.append(event)
            elif event.call is not None:
                self._ignored_calls.add((own, event.call))
        is_ignored = self._rules.covers_session(path, part.project, part.repository)
        unit = UnitName(source, IMPORTED, path)
        return self._screen(unit, part._replace(events=events, is_ignored=is_ignored))

    def _screen(self, unit: UnitName, part: SessionPart) -> SessionPart | None:
        """The very same object if all of it may be stored."""
        db, source = self._db, unit.source
        own = session_mark(source, part.native_id)
        parent = session_mark(source, part.parent) if part.parent else None
        family = [own, parent] if parent and part.relation == "subagent" else [own]
        if self._has_marks and purged_among(db, family):
            return None
        if self._is_ignored(source, part, family):
            self.partly_ignored.add(unit)
            return None
        if not self._has_marks:
            return part
        events = self._not_purged((own, source_mark(source)), part.events)
        if parent and purged_among(db, [parent]):
            events = [event for event in events if not (event.copied and event.key is None)]
        if len(events) < len(part.events):
            add_purged(db, [purged_copies_mark(own)])
        marks = [title_mark(own)]
        if part.title and (parent or purged_among(db, [purged_copies_mark(own)])):
            marks.append(title_text_mark(source, part.title))
        title = None if purged_among(db, marks) else part.title
        is_whole = len(events) == len(part.events) and title == part.title
        return part if is_whole else part._replace(events=events, title=title)

    def _is_ignored(self, source: str, part: SessionPart, family: list[int]) -> bool:
        """Remembered, since its title or prompts may also be in files that name no project."""
        db, name = self._db, (part.native_id, source)
        stored = db.rows(
            "SELECT project, repository FROM sessions WHERE native_id = ? AND source = ?", name
        )
        is_ignored = (
            part.is_ignored
            or any(self._rules.covers_project(*folders) for folders in stored)
            # A note that found no project may find one later, and be covered no longer.
            or (part.kind != "memory" and any(is_remembered_as_ignored(db, m) for m in family))
        )
        if is_ignored:
            db.execute("INSERT OR IGNORE INTO ignored_sessions VALUES (?)", (family[0],))
            db.execute(
                "DELETE FROM sessions WHERE native_id = ? AND source = ? AND next_number = 0", name
            )
        elif part.kind == "memory":
            db.execute("DELETE FROM ignored_sessions WHERE mark = ?", (family[0],))
        return is_ignored

    def _not_purged(self, scopes: tuple[int, int], events: list[NewEvent]) -> list[NewEvent]:
        each = [event_marks(scopes, e.digest, e.type, e.key, e.line, e.time) for e in events]
        purged = purged_among(self._db, (mark for own in each for mark in own))
        return [event for event, own in zip(events, each, strict=True) if purged.isdisjoint(own)]
