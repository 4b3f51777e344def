"""Telling apart sessions to which their agent gave one id, as two machines' Goose does.

The plugin says when each was `born`. The first to be stored keeps the id; the others get a suffix.
"""

from typing import NamedTuple

from recall.records import NAMESAKE, agents_id
from recall.store.connection import Database, number_list
from recall.store.history import exclusions
from recall.store.history.incoming import SessionPart, UnitName
from recall.store.history_schema import IMPORTED, start_epoch

_PROMPTS = ("user", "task")  # two sessions may well have a reply or a tool's output in common
_IN_PART = "digest IN (SELECT value FROM json_each(:digests))"

_NAMESAKES = f"""
SELECT id, native_id, project, details ->> 'born', events = 0 AND next_number > 0,
    EXISTS (SELECT 1 FROM session_units WHERE session = s.id AND unit = :unit)
    OR EXISTS (SELECT 1 FROM events WHERE session = s.id
               AND type IN {_PROMPTS} AND {_IN_PART})
FROM sessions s WHERE source = :source AND native_id BETWEEN :plain AND :plain || '{NAMESAKE}g'
ORDER BY native_id
"""


class _Stored(NamedTuple):
    row: int
    name: str
    project: str | None
    born: int | None
    is_emptied: bool  # by a purge
    holds_some: bool  # it was read from the same unit, or has one of the prompts


class Namesakes:
    def __init__(self, db: Database, foreign: set[tuple[str, str]]) -> None:
        self._db = db
        self._renamed: dict[tuple[str, str, str], str] = {}
        # An older backup does not say which sources have namesakes.
        sql = "SELECT DISTINCT source, native_id FROM sessions WHERE details ->> 'born' NOT NULL"
        self._contested = {(s, agents_id(name)) for s, name in db.rows(sql)} if foreign else set()

    def concerns(self, unit: UnitName, part: SessionPart) -> bool:
        return "born" in part.details or (unit.source, part.native_id) in self._contested

    def place(self, unit: UnitName, part: SessionPart) -> SessionPart:
        plain, born = agents_id(part.native_id), part.details.get("born")
        values: dict[str, object] = {
            "source": unit.source,
            "plain": plain,
            "unit": self._row(unit),
            "digests": number_list(event.digest for event in part.events),
        }
        found = map(_Stored._make, self._db.rows(_NAMESAKES, values))
        stored = [other for other in found if agents_id(other.name) == plain]
        # What an earlier recall merged is parted only on reading: a backup may be merged too.
        merged = [
            other
            for other in stored
            if born and other.born not in (None, born) and unit.reader != IMPORTED
        ]
        for other in stored:
            is_alike = other.project == part.project and (
                other.born == born if other.born else other.is_emptied
            )
            if other not in merged and (other.holds_some or is_alike):
                name = other.name
                break
        else:
            name = self._new_name(unit.source, part, {other.name for other in stored})
            for other in [other for other in merged if other.holds_some][:1]:
                self._split(other.row, name, values)
        if name != plain:
            self._copy_event_marks(unit.source, plain, name, part)
        if unit.reader == IMPORTED:
            part = self._without_events_of(part, [o.row for o in stored if o.name != name])
        self._renamed[unit.source, unit.path, part.native_id] = name
        return part._replace(native_id=name, parent=part.parent and self._parent(unit, part.parent))

    def _without_events_of(self, part: SessionPart, others: list[int]) -> SessionPart:
        """Of a merged session, what this store does not hold apart."""
        sql = "SELECT digest, type FROM events WHERE session IN (SELECT value FROM json_each(?))"
        held = dict(self._db.rows(sql, (number_list(others),)))
        if not any(held.get(event.digest) in _PROMPTS for event in part.events):
            return part
        return part._replace(events=[event for event in part.events if event.digest not in held])

    def _row(self, unit: UnitName) -> int | None:
        """Another machine's file may have the path of one here."""
        sql = "SELECT id FROM units WHERE source = ? AND reader = ? AND path = ? AND key = ?"
        row: int | None = None if unit.reader == IMPORTED else self._db.value(sql, unit)
        return row

    def _new_name(self, source: str, part: SessionPart, taken: set[str]) -> str:
        db, plain, born = self._db, agents_id(part.native_id), part.details.get("born")
        suffix = exclusions.mark("namesake", born, part.project) & 0xFFFFFFFF
        other = f"{plain}{NAMESAKE}{suffix:08x}"
        if born and exclusions.purged_among(db, [_birth_mark(source, plain, born)]):
            exclusions.add_purged(db, [exclusions.session_mark(source, other)])
            return other
        # A purged session whose birth is not known may be this one.
        is_another_purged = born and exclusions.purged_among(
            db, [_birth_mark(source, part.native_id, None)]
        )
        return other if part.native_id in taken or is_another_purged else part.native_id

    def _split(self, session: int, name: str, values: dict[str, object]) -> None:
        """Take this part's events out of a session that an earlier recall made of several."""
        db = self._db
        db.execute(
            "INSERT INTO sessions (source, native_id, next_number)"
            " SELECT source, ?, next_number FROM sessions WHERE id = ?",
            (name, session),
        )
        db.execute(
            f"""
            UPDATE blocks SET session = :new WHERE id IN (
                SELECT block FROM events WHERE session = :old
                GROUP BY block HAVING min(unit IS :unit OR {_IN_PART}));
            UPDATE events SET session = :new
                WHERE session = :old AND (SELECT session FROM blocks WHERE id = block) = :new;
            UPDATE session_units SET session = :new WHERE session = :old AND unit = :unit;
            UPDATE sessions SET events = (SELECT count(*) FROM events WHERE session = :old)
                WHERE id = :old;
            UPDATE units SET stamp = NULL
                WHERE id IN (SELECT unit FROM session_units WHERE session = :old);
            INSERT OR REPLACE INTO meta VALUES ('read_again', 1)
            """,
            {**values, "old": session, "new": db.last_insert_rowid()},
        )
        start_epoch(db)

    def _copy_event_marks(self, source: str, plain: str, name: str, part: SessionPart) -> None:
        """Its events may have been purged while it shared a session."""
        old, new = (exclusions.session_mark(source, some) for some in (plain, name))
        marks = {exclusions.content_mark(old, e.digest): e.digest for e in part.events}
        purged = exclusions.purged_among(self._db, marks)
        exclusions.add_purged(self._db, [exclusions.content_mark(new, marks[m]) for m in purged])

    def _parent(self, unit: UnitName, parent: str) -> str:
        """Of the sessions with that id, the one from the same database."""
        name: str | None = self._renamed.get((unit.source, unit.path, parent)) or self._db.value(
            "SELECT native_id FROM session_units JOIN sessions s ON s.id = session WHERE unit = ?",
            (self._row(unit._replace(key=parent)),),
        )
        return name or parent


def mark_purged(db: Database, session: int) -> None:
    for source, name, born in db.rows(
        "SELECT source, native_id, details ->> 'born' FROM sessions WHERE id = ?", (session,)
    ):
        if born:
            marks = [_birth_mark(source, agents_id(name), born), _birth_mark(source, name, None)]
            exclusions.add_purged(db, marks)


def is_other_than_purged(marks: set[int], source: str, name: str, born: int | None) -> bool:
    """Whether these marks are of a session that only has this one's id."""
    is_known = born and _birth_mark(source, name, None) in marks
    return bool(is_known) and _birth_mark(source, agents_id(name), born) not in marks


def _birth_mark(source: str, name: str, born: int | None) -> int:
    """Without `born`, it says only that the birth of the purged session is marked."""
    return exclusions.mark("born", source, name, born)
