"""Adding batches to history.db. Nothing here deletes an event or changes its number."""

import json
from collections import defaultdict, deque
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from recall.records import PROSE, STORED_TURN_OPENERS
from recall.store.blocks import BlockWriter
from recall.store.connection import Database, number_list
from recall.store.database import Store
from recall.store.history import insights, summaries, units
from recall.store.history.exclusions import Exclusions
from recall.store.history.incoming import COPIED_FIELDS, Batch, NewEvent, SessionPart
from recall.store.history.secrets import ProjectSecrets
from recall.store.history_schema import IMPORTED, LIVE, REDACTION_VERSION, REPLACED, SUPERSEDED

# Prose is read a little at a time, for snippets. Tool text repeats itself, as one file is read
# and edited, and so gains from larger blocks.
_PROSE_BLOCK = 64 << 10
_TOOL_BLOCK = 512 << 10

_copied_fields = attrgetter(*COPIED_FIELDS)

_ALIKE_SEARCHED = 20


class NumberedEvent(NamedTuple):
    event: NewEvent
    number: int
    turn: int
    standing: int = LIVE


class ForeignUnit(NamedTuple):
    """Where another store read some events."""

    path: str
    key: str
    rank: int
    began: int | None


class _EarlierEvent(NamedTuple):
    row: int
    number: int
    key: int | None
    unit: int
    is_in_a_copy: bool  # another file of the session still has it


class _EarlierEvents:
    """A session's stored events that one reading of a unit has not yet met again."""

    def __init__(self, db: Database, session: int, unit: int, generation: int) -> None:
        is_met = f"unit = :unit AND generation = :generation AND standing = {LIVE}"
        names = {"session": session, "unit": unit, "generation": generation}
        self.turn: int | None = db.value(
            f"SELECT turn, max(position) FROM events WHERE session = :session AND {is_met}", names
        )
        self._unclaimed: dict[int, deque[_EarlierEvent]] = defaultdict(deque)
        for digest, *stored in db.execute(
            f"SELECT digest, id, number, key, unit, unit != :unit AND standing = {LIVE} AS copy"
            f" FROM events WHERE session = :session AND NOT ({is_met})"
            " ORDER BY copy DESC, standing, number",
            names,
        ):
            self._unclaimed[digest].append(_EarlierEvent(*stored))

    def claim(self, event: NewEvent) -> _EarlierEvent | None:
        """The stored event with the same content, if any: preferably one with the same id.

        One that a copy of the file has goes first, or each file would keep a twin of its own live.
        """
        alike = self._unclaimed.get(event.digest)
        if not alike:
            return None
        first = alike[0]
        equals = (s for s in islice(alike, _ALIKE_SEARCHED) if s.is_in_a_copy == first.is_in_a_copy)
        stored = next((s for s in equals if s.key == event.key), first)
        alike.remove(stored)
        return stored


class Writer:
    """Use inside a transaction, and call `settle` before each commit."""

    def __init__(self, store: Store) -> None:
        assert store.is_writing
        self._store = store
        self._db = store.history
        self._exclusions = Exclusions(store)
        self._secrets = ProjectSecrets(store)
        self._readings: dict[tuple[int, int], _EarlierEvents] = {}
        self._taken_from: dict[int, tuple[int, int]] = {}  # unit → the session, and who took
        self._changed: set[int] = set()
        self._contested: set[int] = set()
        self._file_ids: dict[str, int] = {}
        self.added = 0

    def write(self, batch: Batch) -> None:
        batch = self._exclusions.screen(batch)
        unit, generation = units.record(self._db, batch)
        if batch.unit in self._exclusions.excluded_from:
            self._db.execute("INSERT OR IGNORE INTO withheld_units VALUES (?)", (unit,))
        if batch.restarts:
            self._taken_from.pop(unit, None)
            self._readings.clear()
        for part in batch.parts:
            part = self._secrets.mask(batch.unit.source, part)
            session = self._merge_session(batch.unit.source, batch.rank, part)
            if part.events and self._admit(session, unit, batch.rank):
                self._add_events(session, unit, generation, part.events)
        if batch.stamp is not None:
            self._readings.clear()
            self._changed.update(units.sessions_of(self._db, unit))
            if not (batch.failed or batch.unit in self._exclusions.partly_ignored):
                self._supersede(unit, generation)
            # Another copy of the session took events from this unit while it was being read on.
            if unit in self._taken_from:
                units.read_others_again(self._db, *self._taken_from.pop(unit))

    def restore(
        self, source: str, origin: ForeignUnit, part: SessionPart, placed: list[NumberedEvent]
    ) -> None:
        """Add events that another store read and this one lacks. Free numbers are kept."""
        db = self._db
        admitted = self._exclusions.admit(
            source, origin.path, part._replace(events=[p.event for p in placed])
        )
        if admitted is None:
            return
        as_read, admitted = admitted.events, self._secrets.mask(source, admitted)
        known = db.value(
            "SELECT id FROM sessions WHERE native_id = ? AND source = ?", (part.native_id, source)
        )
        is_local = db.value(
            "SELECT 1 FROM session_units JOIN units ON id = unit"
            f" WHERE session = ? AND reader != {IMPORTED}",
            (known,),
        )
        # What was read here is not overruled: `resume` runs in the session's project.
        session = known if is_local else self._merge_session(source, origin.rank, admitted)
        if not admitted.events:
            return
        unit = db.value(
            "INSERT INTO units (source, reader, gone, path, key, rank, began)"
            f" VALUES (?, {IMPORTED}, 1, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET gone = 1 RETURNING id",
            (source, *origin),
        )
        if not self._admit(session, unit, origin.rank):
            return
        free = db.value("SELECT next_number FROM sessions WHERE id = ?", (session,))
        taken = set(
            db.column(
                "SELECT number FROM events WHERE session = ?"
                " AND number IN (SELECT value FROM json_each(?))",
                (session, number_list(p.number for p in placed)),
            )
        )
        kept, fresh, moved = dict(zip(map(id, as_read), admitted.events, strict=True)), [], {}
        for event, number, turn, standing in placed:
            if masked := kept.get(id(event)):
                moved[number] = free if number in taken else number
                fresh.append(NumberedEvent(masked, moved[number], moved.get(turn, turn), standing))
                taken.add(moved[number])
                free = max(free, moved[number] + 1)
        self._insert(session, unit, 0, fresh)
        db.execute("UPDATE sessions SET next_number = ? WHERE id = ?", (free, session))
        self._changed.add(session)
        self._contested.add(session)

    def forget_rolled_back(self) -> None:
        self._file_ids.clear()

    def mark_gone(self, gone_units: list[int]) -> None:
        db = self._db
        for unit in gone_units:
            db.execute(
                "UPDATE units SET gone = 1, stamp = NULL WHERE id = :unit;"
                "DELETE FROM cursors WHERE unit = :unit",
                {"unit": unit},
            )
        for unit in gone_units:
            for session in units.sessions_of(db, unit):
                self._changed.add(session)
                self._supersede_gone(session)

    def settle(self) -> None:
        """Bring ownership of copies, and each changed session's summary, up to date."""
        insights.hide_outdated(self._db, self._changed)
        self._changed |= summaries.assign_owners(self._db, self._contested)
        summaries.update(self._store, self._changed)
        # If a newer recall shares the store, it must scrub what this one has added.
        self._db.execute(
            "UPDATE meta SET value = ?1 WHERE key = 'redaction' AND value > ?1",
            (REDACTION_VERSION,),
        )
        self._changed, self._contested = set(), set()

    def _merge_session(self, source: str, rank: int, part: SessionPart) -> int:
        known = self._db.rows(
            "SELECT id, parent, (SELECT min(rank) FROM session_units JOIN units ON units.id = unit"
            " WHERE session = sessions.id) FROM sessions WHERE native_id = ? AND source = ?",
            (part.native_id, source),
        )
        if not known:
            self._db.execute(
                "INSERT INTO sessions (native_id, source) VALUES (?, ?)",
                (part.native_id, source),
            )
        session, parent, best_rank = (
            known[0] if known else (self._db.last_insert_rowid(), None, None)
        )
        # What a fallback reader says of a session only fills the gaps.
        fills_gaps = best_rank is not None and rank > best_rank
        pattern = "{0} = coalesce({0}, :{0})" if fills_gaps else "{0} = coalesce(:{0}, {0})"
        fields = ("kind", "project", "repository", "title", "parent", "relation")
        details = "json_patch(:details, details)" if fills_gaps else "json_patch(details, :details)"
        self._db.execute(
            f"UPDATE sessions SET {', '.join(map(pattern.format, fields))}, details = {details}"
            " WHERE id = :id",
            {**part._asdict(), "details": json.dumps(part.details), "id": session},
        )
        self._changed.add(session)
        if known and part.parent not in (None, parent):
            self._contested.add(session)
        return int(session)

    def _admit(self, session: int, unit: int, rank: int) -> bool:
        """Tie the unit to the session, unless a better reader has already read that."""
        ranks = self._db.column(
            "SELECT rank FROM session_units JOIN units ON id = unit WHERE session = ?", (session,)
        )
        if ranks and min(ranks) < rank:
            return False
        if ranks and max(ranks) > rank:
            lesser = "session = :session AND unit IN (SELECT id FROM units WHERE rank > :rank)"
            self._db.execute(
                f"UPDATE events SET standing = {REPLACED} WHERE {lesser};"
                f"DELETE FROM session_units WHERE {lesser}",
                {"session": session, "rank": rank},
            )
            self._contested.add(session)
        self._db.execute("INSERT OR IGNORE INTO session_units VALUES (?, ?)", (session, unit))
        return True

    def _add_events(self, session: int, unit: int, generation: int, events: list[NewEvent]) -> None:
        db = self._db
        if (session, unit) not in self._readings:
            self._readings[session, unit] = _EarlierEvents(db, session, unit, generation)
        reading = self._readings[session, unit]
        already_read = self._keyed_events(session, unit, generation, events)
        number = db.value("SELECT next_number FROM sessions WHERE id = ?", (session,))
        fresh, claimed = [], []
        for event in events:
            if event.key is not None:
                if (event.key, event.digest) in already_read:
                    continue
                already_read.add((event.key, event.digest))
            stored = reading.claim(event) or self._claim_former(reading, event)
            if reading.turn is None or event in STORED_TURN_OPENERS:
                reading.turn = stored.number if stored else number
            if stored:
                claimed.append((stored, event, reading.turn))
            else:
                fresh.append(NumberedEvent(event, number, reading.turn))
                number += 1
        if claimed:
            self._take_over(session, unit, generation, claimed)
        self._insert(session, unit, generation, fresh)
        db.execute("UPDATE sessions SET next_number = ? WHERE id = ?", (number, session))
        db.execute(
            "UPDATE units SET began = coalesce(began, ?) WHERE id = ?", (events[0].time, unit)
        )

    def _claim_former(self, reading: _EarlierEvents, event: NewEvent) -> _EarlierEvent | None:
        """The same event as 0.1.0 stored it, given today's digest and paths."""
        if not event.former_digest or not (
            stored := reading.claim(event._replace(digest=event.former_digest))
        ):
            return None
        self._db.execute("UPDATE events SET digest = ? WHERE id = ?", (event.digest, stored.row))
        self._db.executemany(
            "UPDATE file_changes SET file = ?, details = ? WHERE event = ? AND ordinal = ?",
            [
                (self._file_id(c.path), c.details, stored.row, n)
                for n, c in enumerate(event.changes)
            ],
        )
        return stored

    def _take_over(
        self,
        session: int,
        unit: int,
        generation: int,
        claimed: list[tuple[_EarlierEvent, NewEvent, int]],
    ) -> None:
        """Record that stored events have been met again, and where."""
        db = self._db
        db.executemany(
            "UPDATE events SET (unit, generation, turn, position, line, key, call, shell, copied,"
            f" branch, standing) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {LIVE}) WHERE id = ?",
            [
                (unit, generation, turn, e.position, e.line, e.key, e.call, e.shell, e.copied,
                 e.branch, stored.row)
                for stored, e, turn in claimed
            ],
        )  # fmt: skip
        # A unit that has lost events must be read from its start to recognise them.
        losers = {stored.unit for stored, *_ in claimed} - {unit}
        db.executemany("DELETE FROM cursors WHERE unit = ?", [(loser,) for loser in losers])
        self._taken_from.update(dict.fromkeys(losers, (session, unit)))
        for stored, event, _ in claimed:
            if stored.key != event.key:
                db.execute("UPDATE events SET shadowed = 0 WHERE id = ?", (stored.row,))
                self._contested.add(session)
                self._contested.update(
                    db.column("SELECT session FROM events WHERE key = ?", (stored.key,))
                )

    def _keyed_events(
        self, session: int, unit: int, generation: int, events: list[NewEvent]
    ) -> set[tuple[int, int]]:
        """Which of these events this reading has met before. Notes those that others hold."""
        met = set()
        for key, digest, holder, is_met in self._db.execute(
            f"SELECT key, digest, session, unit = ? AND generation = ? AND standing = {LIVE}"
            " FROM events WHERE key IN (SELECT value FROM json_each(?))",
            (unit, generation, number_list(e.key for e in events if e.key is not None)),
        ):
            if holder != session:
                self._contested.add(session)
            elif is_met:
                met.add((key, digest))
        return met

    def _insert(self, session: int, unit: int, generation: int, fresh: list[NumberedEvent]) -> None:
        db = self._db
        prose = BlockWriter(db, session, _PROSE_BLOCK)
        tools = BlockWriter(db, session, _TOOL_BLOCK)
        first = (db.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0) + 1
        event_rows, change_rows = [], []
        for row, (event, *place) in enumerate(fresh, first):
            texts = prose if event in PROSE else tools
            span = (texts.next_block(), *texts.add(event.text))
            event_rows.append(
                (row, session, unit, generation, *place, *span, *_copied_fields(event))
            )
            for ordinal, (path, action, details, old, text) in enumerate(event.changes):
                spans = (*texts.add(old), *texts.add(text))
                change_rows.append((row, ordinal, self._file_id(path), action, details, *spans))
        prose.flush()
        tools.flush()
        placing = "id session unit generation number turn standing block start length"
        db.insert("events", [*placing.split(), *COPIED_FIELDS], event_rows)
        names = "event ordinal file action details old_start old_length text_start text_length"
        db.insert("file_changes", names.split(), change_rows)
        self.added += len(fresh)

    def _file_id(self, path: str) -> int:
        if path not in self._file_ids:
            self._file_ids[path] = self._db.value(
                "INSERT INTO files (path) VALUES (?) ON CONFLICT DO UPDATE SET path = path"
                " RETURNING id",
                (path,),
            )
        return self._file_ids[path]

    def _supersede(self, unit: int, generation: int) -> None:
        """Mark what the unit held before and holds no longer."""
        for session in units.sessions_of(self._db, unit):
            if generation:
                self._retire(session, "unit = ? AND generation < ?", (unit, generation), unit)
            self._supersede_gone(session, just_read=unit)

    def _supersede_gone(self, session: int, just_read: int | None = None) -> None:
        """While a session still has a file, what only its vanished files held is superseded."""
        found = self._db.rows(
            "SELECT id, gone FROM session_units JOIN units ON id = unit"
            f" WHERE session = ? AND reader != {IMPORTED}",
            (session,),
        )
        gone = [unit for unit, is_gone in found if is_gone]
        if 0 < len(gone) < len(found):
            listed = "unit IN (SELECT value FROM json_each(?))"
            self._retire(session, listed, (number_list(gone),), just_read or gone[0])

    def _retire(self, session: int, condition: str, values: tuple[object, ...], unit: int) -> None:
        self._db.execute(
            f"UPDATE events SET standing = {SUPERSEDED}"
            f" WHERE session = ? AND standing = {LIVE} AND {condition}",
            (session, *values),
        )
        if self._db.changes():
            self._contested.add(session)
            # A second copy of the session may still hold them.
            units.read_others_again(self._db, session, unit)
