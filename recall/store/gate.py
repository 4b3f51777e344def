"""Keeping out of the store what was purged, and what `.recallignore` covers."""

import json
from collections.abc import Iterator

import apsw

from recall.privacy.ignore import IgnoreRules
from recall.store import marks
from recall.store.connection import get_meta, rows, set_meta, transaction, value
from recall.store.incoming import Batch, NewEvent, SessionPart, UnitName

UNQUOTED_PROBLEM = "not understood"


class Gate:
    """For one run of indexing or importing."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._rules = IgnoreRules()
        self._has_marks = bool(value(db, "SELECT 1 FROM purged LIMIT 1"))
        self._ignored_calls: set[tuple[int, int | None]] = set()
        self._times_ignored = 0
        self.withheld: dict[UnitName, set[str]] = {}  # the ids of the sessions that lost anything
        self.partly_ignored: set[UnitName] = set()
        self._follow_changed_rules()

    def _follow_changed_rules(self) -> None:
        """Have everything that the former rules kept out read again."""
        db = self._db
        current = marks.of_source("\n".join(self._rules.lines.values())) if self._rules else None
        if get_meta(db, "ignore_rules") != current:
            with transaction(db):
                db.execute(
                    "UPDATE units SET stamp = NULL WHERE id IN withheld_units;"
                    "DELETE FROM cursors WHERE unit IN withheld_units;"
                    "DELETE FROM ignored_sessions"
                )
                set_meta(db, "ignore_rules", current)

    def screen(self, batch: Batch) -> Batch:
        """The batch without what is purged or ignored."""
        unit, ignored_before = batch.unit, self._times_ignored
        parts = [self.admit(unit.source, unit.path, part) for part in batch.parts]
        for part, admitted in zip(batch.parts, parts, strict=True):
            if admitted is not part:
                self.withheld.setdefault(unit, set()).add(part.native_id)
        if self._times_ignored > ignored_before:
            self.partly_ignored.add(unit)
        if unit not in self.withheld:
            return batch
        # A plugin's saved state may quote the session that it is about, and so may its complaints.
        # Without a cursor, the unit is read from its start whenever it changes.
        may_quote = any(
            name.isdigit() or name.encode() in (batch.cursor or b"") for name in self.withheld[unit]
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
        own = marks.of_session(source, part.native_id)
        family = [own]
        if part.parent and part.relation == "subagent":
            family.append(marks.of_session(source, part.parent))
        if marks.purged_among(self._db, family):
            return None
        if self._rules and self._is_ignored(source, path, part, family):
            self._times_ignored += 1
            return None
        events = list(self._not_ignored(own, part)) if self._rules else part.events
        title = part.title
        if self._has_marks:
            events = self._not_purged((own, marks.of_source(source)), events)
            title = None if marks.purged_among(self._db, [marks.of_title(own)]) else title
        is_whole = len(events) == len(part.events) and title == part.title
        return part if is_whole else part._replace(events=events, title=title)

    def _is_ignored(self, source: str, path: str, part: SessionPart, family: list[int]) -> bool:
        """Remembered, since its title or prompts may also be in files that name no project."""
        db, name = self._db, (part.native_id, source)
        stored = rows(
            db, "SELECT project, repository FROM sessions WHERE native_id = ? AND source = ?", name
        )
        is_ignored = (
            self._rules.covers_project(
                part.project, part.repository, *(stored[0] if stored else ())
            )
            or self._rules.covers_file(path, part.project)
            or any(value(db, "SELECT 1 FROM ignored_sessions WHERE mark = ?", (m,)) for m in family)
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
        each = [marks.of_event(scopes, e.digest, e.type, e.key, e.line, e.time) for e in events]
        purged = marks.purged_among(self._db, (mark for own in each for mark in own))
        return [event for event, own in zip(events, each, strict=True) if purged.isdisjoint(own)]


def paths_of(path: str, details: str | None) -> list[str]:
    """A changed file's path and, if it was moved, its new one."""
    moved_to = json.loads(details).get("to") if details else None
    return [path, moved_to] if isinstance(moved_to, str) else [path]
