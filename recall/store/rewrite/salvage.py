"""Making a sound history out of every row that a damaged file still holds."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import apsw

from recall.caller import Caller, Observer
from recall.store import blocks, choices, connection, history_schema, pages
from recall.store.connection import LISTED, Database, number_list
from recall.store.database import Store
from recall.store.history import exclusions, sessions, summaries
from recall.store.history_schema import IMPORTED, NOT_REPLACED
from recall.store.rewrite import marks, scrub
from recall.store.rewrite.damage import ODD_DETAILS, ODD_EVENT, ODD_SESSION

# Indexes repeat the names of rows, and lie on other pages than those.
_EXTRA_TABLES = """
CREATE TEMP TABLE session_names (native_id TEXT NOT NULL, source TEXT NOT NULL, id INT NOT NULL);
CREATE TEMP TABLE unit_names
    (source TEXT NOT NULL, reader INT NOT NULL, path TEXT NOT NULL, key TEXT NOT NULL, id INT);
CREATE TEMP TABLE file_names (path TEXT NOT NULL, id INT NOT NULL);
CREATE TEMP TABLE counters (name TEXT NOT NULL, seq INT NOT NULL);
CREATE TEMP TABLE attachments (name TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TEMP TABLE roots (type TEXT, name TEXT NOT NULL, of TEXT, root INT NOT NULL, sql TEXT);
"""
_SAVED = (
    "meta", "locations", "units", "sessions", "session_units", "blocks", "events", "file_changes",
    "files", "purged", "withheld_units", "ignored_sessions", "attachments",
)  # fmt: skip
# By the name of each tree in the file: the table that its rows go to.
_TABLES = {
    **{name: name for name in _SAVED},
    "sqlite_autoindex_sessions_1": "session_names",
    "sqlite_autoindex_units_1": "unit_names",
    "sqlite_autoindex_files_1": "file_names",
    "sqlite_sequence": "counters",
}
# A row that no tree reaches is known by its shape, and these have the shape of others.
_AMBIGUOUS = ("session_units", "withheld_units", "ignored_sessions")
_META_KEY = re.compile(r"\w+:|(machine|origin|redaction|wipe)\Z")
_TYPES = {"INTEGER": int, "INT": int, "TEXT": str, "BLOB": bytes, "": object}


class Salvaged(NamedTuple):
    saved: int  # events
    lost: int  # at least: a lost page may take with it the knowledge that they existed
    has_all_marks: bool


@contextmanager
def salvaged(caller: Caller, path: str) -> Iterator[tuple[Database, Salvaged]]:
    """A database that has no name, so that not even a kill leaves it behind."""
    with tempfile.NamedTemporaryFile(dir=caller.data_path(), prefix=".recall-") as draft:
        db = connection.connect(draft.name, writable=True)
    with closing(db), pages.opened(path) as file:
        db.execute("PRAGMA journal_mode = MEMORY; PRAGMA secure_delete = ON").fetchall()
        history_schema.migrate(db)
        db.execute(f"{_EXTRA_TABLES} DELETE FROM meta")
        with db.transaction():
            outcome = _Salvage(db, file).run(caller, choices.spare(path))
        yield db, outcome


class _Table:
    def __init__(self, db: Database, name: str) -> None:
        columns = db.rows('SELECT type, "notnull", pk FROM pragma_table_info(?)', (name,))
        self.name = name
        self._types = [(_TYPES[kind], needed or key) for kind, needed, key in columns]
        self._has_id = columns[0][0] == "INTEGER" and sum(key for *_, key in columns) == 1
        self._is_index = not self._has_id and name not in ("counters", "attachments", "roots")
        self._db = db
        self._insert = f"INSERT OR IGNORE INTO {name} VALUES ({', '.join('?' * len(columns))})"

    def take(self, row: int | None, values: list[Any]) -> bool:
        """Store the row if it has this table's shape."""
        if len(values) != len(self._types) or self._is_index != (row is None):
            return False
        values = [row, *values[1:]] if self._has_id else values
        for value, (kind, is_needed) in zip(values, self._types, strict=True):
            if is_needed if value is None else not isinstance(value, kind):
                return False
        self._db.execute(self._insert, values)
        if self.name == "events" and not self._db.changes():
            self._clash(values)
        return True

    def _clash(self, event: list[Any]) -> None:
        """Of two events with one id or number, the garbled one is in another session's block."""
        row, session, number, *_ = event
        self._db.execute(
            "DELETE FROM events WHERE (id = ? OR session = ? AND number = ?)"
            " AND session != (SELECT session FROM blocks WHERE id = block)",
            (row, session, number),
        )
        self._db.execute(self._insert, event)


class _Salvage:
    def __init__(self, db: Database, file: pages.Pages) -> None:
        self._db = db
        self._file = file
        self._broken: set[str] = set()  # the tables that may lack rows
        self._strays: list[int] = []  # the events that no tree reached
        self._rowless: list[int] = []  # the sessions known only by their events
        self._last_event = 0

    def run(self, caller: Caller, spare: choices.Choices | None) -> Salvaged:
        db = self._db
        self._read_trees()
        if spare:
            choices.add(
                db,
                spare._replace(
                    meta=spare.meta if "meta" in self._broken else [],
                    locations=spare.locations if "locations" in self._broken else [],
                ),
            )
        has_all_marks = bool(spare) or "purged" not in self._broken
        # Stray marks look the same as those of ignored sessions, so they are the last resort.
        self._read_strays(self._broken - {*_AMBIGUOUS, *(["purged"] if spare else [])})
        self._keep_counters()
        self._name_lost_sessions()
        self._drop_purged()
        lost = self._drop_unreadable()
        self._tie_to_units()
        self._tidy(has_all_marks)
        rows = set(sessions.all_rows(db))
        summaries.assign_owners(db, rows)
        summaries.update(Store(caller, Observer(), db), rows)
        saved = db.value("SELECT coalesce(sum(events), 0) FROM sessions")
        return Salvaged(saved, lost, has_all_marks)

    def _read_trees(self) -> None:
        file, roots = self._file, _Table(self._db, "roots")
        for row in file.rows(file.tree(1)):
            roots.take(*row)
        for row in file.rows(file.strays() if file.faults else []):
            roots.take(*row)
        self._broken = set(_TABLES.values())
        for name, root in dict(self._db.rows("SELECT name, root FROM roots")).items():
            faults, tree = file.faults, file.tree(root)
            if name in _TABLES:
                table = _Table(self._db, _TABLES[name])
                taken = [table.take(*row) for row in file.rows(tree)]
                if all(taken) and file.faults == faults:
                    self._broken.remove(table.name)

    def _read_strays(self, names: set[str]) -> None:
        tables = [_Table(self._db, name) for name in sorted(names)]
        for row, values in self._file.rows(self._file.strays()):
            for table in tables:
                if _may_be_of(table.name, row, values) and table.take(row, values):
                    if table.name == "events" and row and self._db.changes():
                        self._strays.append(row)
                    break

    def _keep_counters(self) -> None:
        """The ids of lost rows are not given out again."""
        self._last_event = self._db.value("SELECT coalesce(max(id), 0) FROM events")
        self._db.execute(
            "UPDATE sqlite_sequence SET seq = max(seq, coalesce((SELECT max(seq) FROM counters c"
            " WHERE c.name = sqlite_sequence.name AND NOT c.seq >> 48), 0))"
        )

    def _name_lost_sessions(self) -> None:
        db = self._db
        self._rowless = db.column(
            "SELECT DISTINCT session FROM events WHERE session NOT IN (SELECT id FROM sessions)"
        )
        for session in self._rowless:
            names = db.rows("SELECT native_id, source FROM session_names WHERE id = ?", (session,))
            source = "salvaged"
            for source, path, key in db.rows(
                "SELECT source, path, key FROM (SELECT id, source, path, key FROM units"
                " UNION SELECT id, source, path, key FROM unit_names)"
                f" WHERE id = (SELECT unit FROM events e WHERE session = ? AND {NOT_REPLACED})",
                (session,),
            ):
                # Most agents name the file or the key after the session.
                names.append((key or os.path.splitext(os.path.basename(path))[0], source))
            digest = db.value("SELECT min(digest) FROM events WHERE session = ?", (session,))
            names.append((f"salvaged-{digest & 0xFFFFFFFF:08x}-{session}", source))
            db.executemany(
                "INSERT OR IGNORE INTO sessions (id, native_id, source) VALUES (?, ?, ?)",
                [(session, *name) for name in names],
            )

    def _drop_purged(self) -> None:
        """Until the wipe that follows a purge, stray pages may hold what it removed."""
        db = self._db
        for row, source, native_id, *event in db.rows(
            "SELECT e.id, source, native_id, digest, type, key, line, time FROM events e"
            f" JOIN sessions s ON s.id = session WHERE e.id {LISTED}",
            (number_list(self._strays),),
        ):
            if exclusions.purged_among(db, marks.against(source, native_id, event)):
                db.execute("DELETE FROM events WHERE id = ?", (row,))
        for row, *name in db.rows("SELECT id, source, native_id FROM sessions"):
            if exclusions.purged_among(db, [exclusions.session_mark(*name)]):
                db.execute("DELETE FROM events WHERE session = ?", (row,))
                db.execute("DELETE FROM sessions WHERE id = ?", (row,))

    def _drop_unreadable(self) -> int:
        """Returns how many events are known to be lost."""
        db, sizes = self._db, {}
        counts = (
            f"SELECT id, events, (SELECT count(*) FROM events e WHERE session = s.id"
            f" AND {NOT_REPLACED}) FROM sessions s"
        )
        expected = {row: max(stated, found) for row, stated, found in db.rows(counts)}
        for block, packed in db.execute("SELECT id, data FROM blocks WHERE data NOT NULL"):
            with suppress(apsw.CorruptError):
                sizes[block] = len(blocks.unpack(block, packed))
        db.create_scalar_function("size_of", lambda *block: sizes.get(block[0], -1), 1)
        db.execute(f"DELETE FROM events WHERE {ODD_EVENT}")
        if db.changes():
            self._broken.add("events")
        db.execute(
            f"""
            DELETE FROM events WHERE start + length > size_of(block);
            INSERT OR IGNORE INTO files SELECT id, path FROM file_names;
            DELETE FROM file_changes WHERE event NOT IN (SELECT id FROM events)
                OR file NOT IN (SELECT id FROM files) OR {ODD_DETAILS};
            DELETE FROM files WHERE id NOT IN (SELECT file FROM file_changes);
            DELETE FROM blocks WHERE id NOT IN (SELECT block FROM events)
            """
        )
        if self._broken & {"events", "file_changes", "files"}:
            # Text that no row points to would escape a later purge.
            held = defaultdict(set)
            for session, block in db.rows(
                "SELECT session, block FROM events GROUP BY 2 HAVING min(session) = max(session)"
            ):
                held[session].add(block)
            for session, own in held.items():
                scrub.rewrite_blocks(db, session, own)
        lost = sum(expected[row] - found for row, _, found in db.rows(counts))
        last = db.value("SELECT seq FROM counters WHERE name = 'events' AND NOT seq >> 48") or 0
        return int(max(lost, last - self._last_event if "events" in self._broken else 0))

    def _tie_to_units(self) -> None:
        """Events whose session or unit was lost count as imported, until they are read again."""
        db = self._db
        db.execute(
            f"DELETE FROM session_units WHERE session {LISTED} OR unit NOT IN"
            " (SELECT id FROM units) OR session NOT IN (SELECT id FROM sessions)",
            (number_list(self._rowless),),
        )
        loose = db.rows(
            "SELECT session, unit, source, s.path, min(time) FROM events JOIN sessions s"
            f" ON s.id = session WHERE unit NOT IN (SELECT id FROM units) OR session {LISTED}"
            " GROUP BY 1, 2",
            (number_list(self._rowless),),
        )
        last = max(db.value("SELECT max(id) FROM units") or 0, 0, *(row[1] for row in loose))
        for free, (session, unit, source, path, began) in enumerate(loose, last % (1 << 62) + 1):
            (path, key, rank), *_ = db.rows(
                """
                SELECT path, key, rank FROM units WHERE id = :unit
                UNION ALL SELECT path, key, (SELECT min(rank) FROM units u
                    WHERE u.source = n.source AND u.reader = n.reader)
                FROM unit_names n WHERE id = :unit
                UNION ALL SELECT coalesce(:path, ''), '', NULL
                """,
                {"unit": unit, "path": path},
            )
            new = db.value(
                "INSERT INTO units (id, source, reader, gone, path, key, rank, began)"
                f" VALUES (?, ?, {IMPORTED}, 1, ?, ?, ?, ?)"
                " ON CONFLICT DO UPDATE SET gone = 1 RETURNING id",
                (free, source, path, key, rank or 0, began),
            )
            db.execute(
                "UPDATE events SET unit = ? WHERE session = ? AND unit = ?", (new, session, unit)
            )
        db.execute(
            f"INSERT OR IGNORE INTO session_units SELECT session, unit FROM events e"
            f" WHERE {NOT_REPLACED}"
        )

    def _tidy(self, has_all_marks: bool) -> None:
        db = self._db
        db.execute(
            f"""
            UPDATE sessions SET details = '{{}}' WHERE {ODD_DETAILS};
            UPDATE sessions SET kind = 'session', relation = NULL WHERE {ODD_SESSION};
            UPDATE sessions SET revision = 0, next_number = max(next_number & 0xFFFFFFFF,
                (SELECT coalesce(max(number) + 1, 0) FROM events WHERE session = sessions.id));
            UPDATE units SET depends = NULL WHERE NOT json_valid(depends);
            DELETE FROM meta WHERE key GLOB 'cache:*' OR key = 'revision'
                OR key = 'redaction' AND typeof(value) != 'integer';
            INSERT OR IGNORE INTO meta VALUES ('redaction', 0)
            """
        )
        # Reading the sources again fills the gaps. Without marks, it would also undo purges.
        if has_all_marks:
            db.execute("UPDATE units SET stamp = NULL")
        history_schema.start_epoch(db)


def _may_be_of(table: str, row: int | None, values: list[Any]) -> bool:
    """Tells apart the tables whose rows have the same types."""
    if table == "purged":
        return abs(row or 0) >> 32 > 0
    if table in ("meta", "file_names"):
        return (table == "meta") == bool(values and _META_KEY.match(str(values[0])))
    return table != "locations" or (len(values) == 2 and str(values[1]).startswith("/"))
