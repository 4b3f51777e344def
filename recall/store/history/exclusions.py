"""Keeping out of the store what was purged, and what `.recallignore` covers.

A mark is a 64-bit hash, by which such history is recognised without holding any of it.
"""

import json
from collections.abc import Iterable, Iterator

import xxhash

from recall.privacy.ignore import IgnoreRules
from recall.store.connection import Database, number_list
from recall.store.database import Store
from recall.store.history.incoming import Batch, NewEvent, SessionPart, UnitName

UNQUOTED_PROBLEM = "not understood"


def session_mark(source: str, native_id: str) -> int:
    return _hash("session", source, native_id)


def source_mark(source: str) -> int:
    """Combined with an event's mark, it keeps the event out of all of a source's sessions."""
    return _hash("source", source)


def title_mark(session_mark: int) -> int:
    return _hash("title", session_mark)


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


def _hash(*parts: object) -> int:
    data = "\0".join(map(str, parts)).encode(errors="replace")
    return xxhash.xxh3_64_intdigest(data) - (1 << 63)


class Exclusions:
    """For one run of indexing or importing."""

    def __init__(self, store: Store) -> None:
        self._db = db = store.history
        self._rules = IgnoreRules(store.caller)
        self._has_marks = bool(db.value("SELECT 1 FROM purged LIMIT 1"))
        self._ignored_calls: set[tuple[int, int | None]] = set()
        self._times_ignored = 0
        self.excluded_from: dict[
            UnitName, set[str]
        ] = {}  # the ids of the sessions that lost anything
        self.partly_ignored: set[UnitName] = set()
        self._follow_changed_rules()

    def _follow_changed_rules(self) -> None:
        """Have everything that the former rules kept out read again."""
        db = self._db
        current = source_mark("\n".join(self._rules.lines.values())) if self._rules else None
        if db.get_meta("ignore_rules") != current:
            with db.transaction():
                db.execute(
                    "UPDATE units SET stamp = NULL WHERE id IN withheld_units;"
                    "DELETE FROM cursors WHERE unit IN withheld_units;"
                    "DELETE FROM ignored_sessions"
                )
                db.set_meta("ignore_rules", current)

    def screen(self, batch: Batch) -> Batch:
        """The batch without what is purged or ignored."""
        unit, ignored_before = batch.unit, self._times_ignored
        parts = [self.admit(unit.source, unit.path, part) for part in batch.parts]
        for part, admitted in zip(batch.parts, parts, strict=True):
            if admitted is not part:
                self.excluded_from.setdefault(unit, set()).add(part.native_id)
        if self._times_ignored > ignored_before:
            self.partly_ignored.add(unit)
        if unit not in self.excluded_from:
            return batch
        # A plugin's saved state may quote the session that it is about, and so may its complaints.
        # Without a cursor, the unit is read from its start whenever it changes.
        may_quote = any(
            name.isdigit() or name.encode() in (batch.cursor or b"")
            for name in self.excluded_from[unit]
        )
        return batch._replace(
            parts=list(filter(None, parts)),
            cursor=None if may_quote else batch.cursor,
            problem=UNQUOTED_PROBLEM if batch.bad_lines else batch.problem,
        )

    def admit(self, source: str, path: str, part: SessionPart) -> SessionPart | None:
        """What may be stored of a part read from `path`: the very same object if all of it."""
        if not (self._has_marks or self._rules):
            return part
        own = session_mark(source, part.native_id)
        family = [own]
        if part.parent and part.relation == "subagent":
            family.append(session_mark(source, part.parent))
        if purged_among(self._db, family):
            return None
        if self._rules and self._is_ignored(source, path, part, family):
            self._times_ignored += 1
            return None
        events = list(self._not_ignored(own, part)) if self._rules else part.events
        title = part.title
        if self._has_marks:
            events = self._not_purged((own, source_mark(source)), events)
            title = None if purged_among(self._db, [title_mark(own)]) else title
        is_whole = len(events) == len(part.events) and title == part.title
        return part if is_whole else part._replace(events=events, title=title)

    def _is_ignored(self, source: str, path: str, part: SessionPart, family: list[int]) -> bool:
        """Remembered, since its title or prompts may also be in files that name no project."""
        db, name = self._db, (part.native_id, source)
        stored = db.rows(
            "SELECT project, repository FROM sessions WHERE native_id = ? AND source = ?", name
        )
        is_ignored = (
            self._rules.covers_project(
                part.project, part.repository, *(stored[0] if stored else ())
            )
            or self._rules.covers_file(path, part.project)
            or any(db.value("SELECT 1 FROM ignored_sessions WHERE mark = ?", (m,)) for m in family)
        )
        if is_ignored:
            db.execute("INSERT OR IGNORE INTO ignored_sessions VALUES (?)", (family[0],))
            db.execute(
                "DELETE FROM sessions WHERE native_id = ? AND source = ? AND next_number = 0", name
            )
        return is_ignored

    def _not_ignored(self, session: int, part: SessionPart) -> Iterator[NewEvent]:
        """Without the events that show an ignored file, and the results of such calls."""
        for event in part.events:
            paths = [
                path for change in event.changes for path in paths_of(change.path, change.details)
            ]
            if (session, event.call) in self._ignored_calls or any(
                self._rules.covers_file(path, part.project) for path in paths
            ):
                self._times_ignored += 1
                if event.call is not None:
                    self._ignored_calls.add((session, event.call))
            else:
                yield event

    def _not_purged(self, scopes: tuple[int, int], events: list[NewEvent]) -> list[NewEvent]:
        each = [event_marks(scopes, e.digest, e.type, e.key, e.line, e.time) for e in events]
        purged = purged_among(self._db, (mark for own in each for mark in own))
        return [event for event, own in zip(events, each, strict=True) if purged.isdisjoint(own)]


def paths_of(path: str, details: str | None) -> list[str]:
    """A changed file's path and, if it was moved, its new one."""
    moved_to = json.loads(details).get("to") if details else None
    return [path, moved_to] if isinstance(moved_to, str) else [path]
