"""Which units of a database have changed.

The thorough check stamps every unit, which means reading all their rows. In a large database a
query stamps only the new units, those that the manifest's `changed` queries name, and the most
recent ones.
"""

import marshal
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from recall.errors import LockedError, PluginError
from recall.sources.jobs import Changes, Scan
from recall.sources.sqlite import AgentDatabase
from recall.sources.walk import Found
from recall.store.database import Store
from recall.store.history import units
from recall.store.history.units import Unit

_SMALL_DATABASE = 16 << 20
_RECENT_UNITS = 25
_RECENT_BYTES = 48 << 20


def compare(
    file: Found, known: dict[str, Unit], scan: Scan, store: Store | None, changes: Changes
) -> None:
    """The unit with the empty key stands for the database itself."""
    whole = known.pop("", None)
    cursor = units.cursor_of(store, whole.row) if store and whole else None
    # The `changed` queries' high-water marks, and the file's stamp at the last thorough check.
    marks: list[Any] = []
    checked = None
    if whole and cursor and not scan.must_restart(whole):
        marks, checked = marshal.loads(cursor)
    is_thorough = checked is None or scan.thorough or file.size < _SMALL_DATABASE
    due = {key for key, unit in known.items() if not unit.gone and scan.is_due(unit)}
    is_same = whole and whole.stamp == str(file.stamp) and not scan.is_due(whole)
    if is_same and not due and (checked == file.stamp or not scan.thorough):
        return

    problem, is_locked = None, False
    try:
        with closing(AgentDatabase(scan.caller, file.path, scan.reader.tables)) as database:
            stamper = _Stamper(database, file, known, scan)
            if is_thorough:
                new_marks = [database.highest_mark(sql) for sql in scan.reader.changed]
                keys = stamper.keys()
                stamper.stamp_all(keys)
                checked = file.stamp
            else:
                new_marks, touched = stamper.touched_since(marks)
                keys = stamper.keys()
                stamper.stamp_all((touched | due | _unknown(keys, known)) & keys)
                assert store
                stamper.stamp_recent(
                    key
                    for key in units.recent_keys(store, *stamper.name, _RECENT_UNITS)
                    if key in keys
                )
        changes.jobs += stamper.changes.jobs
        changes.gone += [u.row for key, u in known.items() if key not in keys and not u.gone]
        cursor = marshal.dumps((new_marks, checked))
    except PluginError as error:
        problem, is_locked = str(error), isinstance(error, LockedError)
        if whole and scan.must_restart(whole):
            cursor = None
    itself = scan.job(file.path, "", file.home, file.stamp, 0)
    batch = itself.without_events(cursor, problem)
    changes.afterwards.append(batch._replace(stamp=None) if is_locked else batch)


def _unknown(keys: set[str], known: dict[str, Unit]) -> set[str]:
    return {key for key in keys if key not in known or known[key].gone}


class _Stamper:
    def __init__(
        self, database: AgentDatabase, file: Found, known: dict[str, Unit], scan: Scan
    ) -> None:
        self.changes = Changes()
        self.name = (scan.plugin.id, scan.number, file.path)
        self._database = database
        self._file = file
        self._known = known
        self._scan = scan
        self._stamped: set[str] = set()

    def keys(self) -> set[str]:
        rows = self._database.rows(self._scan.reader.keys or "")
        return {str(row[0]) for row in rows if row[0] not in (None, "")}

    def touched_since(self, marks: list[Any]) -> tuple[list[Any], set[str]]:
        queries = self._scan.reader.changed
        new_marks = [self._database.highest_mark(sql) for sql in queries]
        touched: set[str] = set()
        for sql, mark in zip(queries, marks, strict=True):
            try:
                touched.update(str(row[0]) for row in self._database.rows(sql, {"since": mark}))
            except LockedError:
                raise
            except PluginError:
                pass  # only a short cut, which another version may lack
        return new_marks, touched

    def stamp_all(self, keys: set[str]) -> None:
        for key in sorted(keys):
            self._stamp(key)

    def stamp_recent(self, keys: Iterator[str]) -> None:
        room = _RECENT_BYTES
        for key in keys:
            if room > 0 and key not in self._stamped:
                room -= self._stamp(key)

    def _stamp(self, key: str) -> int:
        scan, file = self._scan, self._file
        stamp, size = self._database.fingerprint(scan.reader.stamp or "", {"key": key})
        self._stamped.add(key)
        unit = self._known.get(key)
        if not unit or unit.stamp != stamp or scan.is_due(unit):
            self.changes.jobs.append(scan.job(file.path, key, file.home, stamp, size))
        return size
