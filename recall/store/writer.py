"""Adding batches to history.db. Nothing here deletes an event or changes its number."""

import json
from collections import defaultdict, deque
from typing import NamedTuple

from recall.records import TURN_OPENERS, is_prose
from recall.store import copies, summaries, units
from recall.store.blocks import BlockWriter
from recall.store.connection import column, number_list, rows, value
from recall.store.database import Store
from recall.store.gate import Gate
from recall.store.history_schema import IMPORTED, LIVE, REPLACED, SUPERSEDED
from recall.store.incoming import Batch, NewEvent, SessionPart, UnitName

# Prose is read a little at a time, for snippets. Tool text repeats itself, as one file is read
# and edited, and so gains from larger blocks.
_PROSE_BLOCK = 64 << 10
_TOOL_BLOCK = 512 << 10

_Unclaimed = dict[int, deque[tuple[int, int]]]  # digest → the rows and numbers that have it


class Placed(NamedTuple):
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


class Writer:
    """Use inside a transaction, under the index lock, and call `settle` before each commit."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.history
        self._gate = Gate(self._db)
        self._censored: set[UnitName] = set()
        self._partly_ignored: set[UnitName] = set()
        self._unclaimed: dict[tuple[int, int], _Unclaimed] = {}
        self._changed: set[int] = set()
        self._contested: set[int] = set()
        self._file_ids: dict[str, int] = {}
        self.added = 0

    def write(self, batch: Batch) -> None:
        batch = self._admitted(batch)
        unit, generation = units.record(self._db, batch)
        is_partly_ignored = batch.unit in self._partly_ignored
        if is_partly_ignored:
            self._db.execute("INSERT OR IGNORE INTO ignored_units VALUES (?)", (unit,))
        if batch.restarts:
            self._unclaimed.clear()
        for part in batch.parts:
            session = self._merge_session(batch.unit.source, batch.rank, part)
            if part.events and self._admit(session, unit, batch.rank):
                self._add_events(session, unit, generation, part.events)
        if batch.stamp is not None:
            self._unclaimed.clear()
            self._changed.update(units.sessions_of(self._db, unit))
            if generation and not (batch.failed or is_partly_ignored):
                self._supersede(unit, generation)

    def restore(
        self, source: str, origin: ForeignUnit, part: SessionPart, placed: list[Placed]
    ) -> None:
        """Add events that another store read and this one lacks. Free numbers are kept."""
        db = self._db
        admitted = self._gate.admit(
            source, origin.path, part._replace(events=[p.event for p in placed])
        )
        if admitted is None:
            return
        known = value(
            db,
            "SELECT id FROM sessions WHERE native_id = ? AND source = ?",
            (part.native_id, source),
        )
        is_local = value(
            db,
            "SELECT 1 FROM session_units JOIN units ON id = unit"
            f" WHERE session = ? AND reader != {IMPORTED}",
            (known,),
        )
        # What was read here is not overruled: `resume` runs in the session's project.
        session = known if is_local else self._merge_session(source, origin.rank, admitted)
        if not admitted.events:
            return
        unit = value(
            db,
            "INSERT INTO units (source, reader, gone, path, key, rank, began)"
            f" VALUES (?, {IMPORTED}, 1, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET gone = 1 RETURNING id",
            (source, *origin),
        )
        if not self._admit(session, unit, origin.rank):
            return
        free = value(db, "SELECT next_number FROM sessions WHERE id = ?", (session,))
        kept, fresh, moved = set(map(id, admitted.events)), [], {}
        for event, number, turn, standing in placed:
            if id(event) in kept:
                moved[number] = max(number, free)
                fresh.append(Placed(event, moved[number], moved.get(turn, turn), standing))
                free = moved[number] + 1
        self._insert(session, unit, 0, fresh)
        db.execute("UPDATE sessions SET next_number = ? WHERE id = ?", (free, session))
        self._changed.add(session)
        self._contested.add(session)

    def forget_rolled_back(self) -> None:
        self._file_ids.clear()

    def mark_gone(self, gone_units: list[int]) -> None:
        for unit in gone_units:
            self._db.execute("UPDATE units SET gone = 1, stamp = NULL WHERE id = ?", (unit,))
            self._changed.update(units.sessions_of(self._db, unit))

    def settle(self) -> None:
        """Bring ownership of copies, and each changed session's summary, up to date."""
        self._changed |= copies.assign_owners(self._db, self._contested)
        summaries.update(self._store, self._changed)
        self._changed, self._contested = set(), set()

    def _admitted(self, batch: Batch) -> Batch:
        """The batch without what is purged or ignored.

        A unit that holds any keeps no cursor, since the plugin's state in it may quote the text.
        """
        ignored_before = self._gate.times_ignored
        parts = [self._gate.admit(batch.unit.source, batch.unit.path, p) for p in batch.parts]
        if parts != batch.parts:
            self._censored.add(batch.unit)
        if self._gate.times_ignored > ignored_before:
            self._partly_ignored.add(batch.unit)
        if batch.unit not in self._censored:
            return batch
        problem = "not understood" if batch.bad_lines else batch.problem
        return batch._replace(parts=list(filter(None, parts)), cursor=None, problem=problem)

    def _merge_session(self, source: str, rank: int, part: SessionPart) -> int:
        known = rows(
            self._db,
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
        """Tie the unit to the session, unless a better reader already tells it."""
        ranks = column(
            self._db,
            "SELECT rank FROM session_units JOIN units ON id = unit WHERE session = ?",
            (session,),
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
        self._db.execute("INSERT OR IGNORE INTO session_units VALUES (?, ?)", (session, unit))
        return True

    def _add_events(self, session: int, unit: int, generation: int, events: list[NewEvent]) -> None:
        db = self._db
        unclaimed = self._unclaimed_events(session, unit, generation)
        already_read = self._keyed_events(session, unit, generation, events)
        number = value(db, "SELECT next_number FROM sessions WHERE id = ?", (session,))
        turn = value(
            db,
            "SELECT turn FROM events WHERE session = ? AND unit = ? AND generation = ?"
            f" AND standing = {LIVE} ORDER BY number DESC LIMIT 1",
            (session, unit, generation),
        )
        fresh, claimed = [], []
        for event in events:
            if event.key is not None:
                if (event.key, event.digest) in already_read:
                    continue
                already_read.add((event.key, event.digest))
            stored = unclaimed.get(event.digest)
            row, own_number = stored.popleft() if stored else (None, number)
            if turn is None or event.type in TURN_OPENERS:
                turn = own_number
            if row is None:
                fresh.append(Placed(event, own_number, turn))
                number += 1
            else:
                place = (unit, generation, event.position, event.line, turn)
                claimed.append((*place, event.key, event.copied, event.branch, row))
        db.executemany(
            "UPDATE events SET unit = ?, generation = ?, position = ?, line = ?, turn = ?, key = ?,"
            f" copied = ?, branch = ?, standing = {LIVE} WHERE id = ?",
            claimed,
        )
        self._insert(session, unit, generation, fresh)
        db.execute("UPDATE sessions SET next_number = ? WHERE id = ?", (number, session))
        db.execute(
            "UPDATE units SET began = coalesce(began, ?) WHERE id = ?", (events[0].time, unit)
        )

    def _unclaimed_events(self, session: int, unit: int, generation: int) -> _Unclaimed:
        """The session's stored events that this reading of the unit has not yet met."""
        if (session, unit) not in self._unclaimed:
            found: _Unclaimed = defaultdict(deque)
            for digest, row, number in self._db.execute(
                "SELECT digest, id, number FROM events WHERE session = ?"
                f" AND (unit != ? OR generation != ? OR standing != {LIVE}) ORDER BY number",
                (session, unit, generation),
            ):
                found[digest].append((row, number))
            self._unclaimed[session, unit] = found
        return self._unclaimed[session, unit]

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

    def _insert(self, session: int, unit: int, generation: int, fresh: list[Placed]) -> None:
        db = self._db
        prose = BlockWriter(db, session, _PROSE_BLOCK)
        tools = BlockWriter(db, session, _TOOL_BLOCK)
        first = (value(db, "SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0) + 1
        event_rows, change_rows = [], []
        for row, (event, *place) in enumerate(fresh, first):
            texts = prose if is_prose(event.type, event.tool) else tools
            span = (texts.next_block(), *texts.add(event.text))
            event_rows.append((row, session, *place, unit, generation, *event[:12], *span))
            for ordinal, (path, action, details, old, text) in enumerate(event.changes):
                spans = (*texts.add(old), *texts.add(text))
                change_rows.append((row, ordinal, self._file_id(path), action, details, *spans))
        prose.flush()
        tools.flush()
        db.executemany(
            "INSERT INTO events (id, session, number, turn, standing, unit, generation, type,"
            " time, tool, call, shell, error, branch, copied, key, digest, position, line,"
            f" block, start, length) VALUES ({', '.join('?' * 22)})",
            event_rows,
        )
        db.executemany("INSERT INTO file_changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", change_rows)
        self.added += len(fresh)

    def _file_id(self, path: str) -> int:
        if path not in self._file_ids:
            self._file_ids[path] = value(
                self._db,
                "INSERT INTO files (path) VALUES (?) ON CONFLICT DO UPDATE SET path = path"
                " RETURNING id",
                (path,),
            )
        return self._file_ids[path]

    def _supersede(self, unit: int, generation: int) -> None:
        """Mark what the unit held before and holds no longer."""
        for session in units.sessions_of(self._db, unit):
            self._db.execute(
                f"UPDATE events SET standing = {SUPERSEDED}"
                f" WHERE session = ? AND unit = ? AND generation < ? AND standing = {LIVE}",
                (session, unit, generation),
            )
            if self._db.changes():
                self._contested.add(session)
                # A second copy of the session may still hold them.
                units.read_others_again(self._db, session, unit)
