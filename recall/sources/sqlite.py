"""Other programs' SQLite databases: read while their owner runs, and only in the tables named."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

import apsw
import xxhash

from recall.caller import Caller
from recall.errors import LockedError, PluginError
from recall.sources import stamps
from recall.store.connection import uri

Value = TypeVar("Value")

_BUSY_MS = 500
_TRIES = 3
_MAX_VALUE_BYTES = 128 << 20
_MAX_RESULT_BYTES = 512 << 20
_MAX_SQLITE_BYTES = 1 << 30
_CPU_SECONDS = 2.0
_BYTES_PER_CPU_SECOND = 100 << 20  # a query may scan the whole file
_ROW_OVERHEAD = 100
_WAL_VERSION = b"\2"
_LOWEST_MARK = -(2**62)
_ALWAYS_READABLE = {"json_each", "json_tree"}


class KeyValueQueries(NamedTuple):
    keys: str
    stamp: str
    changed: list[str]
    related: str  # the header first, then the related rows in key order


def key_value_queries(
    table: str, prefix: str, related: str | None, watermark: str | None
) -> KeyValueQueries:
    """A `kv` reader as SQL. Keys are found by range: LIKE would scan the whole table."""
    name = _identifier(table)

    def starts_with(start: str) -> str:
        return f"key >= {start} AND key < {start} || CAST(x'f5' AS TEXT)"

    own_key = f"substr(key, {len(prefix) + 1})"
    rows = f"SELECT key, CAST(value AS BLOB) FROM {name} WHERE key = {_literal(prefix)} || :key"
    owners = [(own_key, prefix)]
    if related:
        start = f"replace({_literal(related)}, '{{id}}', :key)"
        rows += (
            " UNION ALL SELECT * FROM (SELECT key, CAST(value AS BLOB)"
            f" FROM {name} WHERE {starts_with(start)} ORDER BY key LIMIT -1)"
        )
        before, _, after = related.partition("{id}")
        rest = f"substr(key, {len(before) + 1})"
        owners.append((f"substr({rest}, 1, instr({rest}, {_literal(after)}) - 1)", before))
    marks = {"rowid", _identifier(watermark) if watermark not in (None, "rowid") else "rowid"}
    changed = [
        f"SELECT iif(instr(key, {_literal(start)}) = 1, {owner}, ''), {name}.{mark}"
        f" FROM {name} WHERE {name}.{mark} > :since"
        for owner, start in owners
        for mark in sorted(marks)
    ]
    keys = f"SELECT {own_key} FROM {name} WHERE {starts_with(_literal(prefix))}"
    return KeyValueQueries(keys, rows, changed, rows)


def _identifier(name: str | None) -> str:
    return '"{}"'.format((name or "").replace('"', '""'))


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


class AgentDatabase:
    """Each query is a transaction of its own, so the owner is never held up for long."""

    def __init__(self, caller: Caller, path: str, tables: list[str]) -> None:
        self._tables = {name.lower() for name in tables} | _ALWAYS_READABLE
        self._refused: str | None = None
        self._deadline = 0.0
        path = os.path.realpath(path)
        if path in (
            os.path.realpath(caller.data_path(name)) for name in ("history.db", "search.db")
        ):
            # Closing a second handle on a file would drop this process's locks on it.
            raise PluginError("plugins cannot read recall's own databases")
        self._path = path
        self._connection: apsw.Connection | None = None
        self._unlocked_at: list[int] | None = None  # the files' stamps, if it is read without locks
        self._steadily(lambda: None)

    def _open(self) -> None:
        path, log = self._path, f"{self._path}-wal"
        with self._explained():
            with open(path, "rb") as file:
                is_wal = file.read(19)[18:] == _WAL_VERSION
                self.size = os.fstat(file.fileno()).st_size
            with suppress(FileNotFoundError):
                self.size += os.path.getsize(log)
            # A WAL database is locked through its side files. Where they are missing, the usual
            # way would leave new ones in the agent's folder.
            is_unlocked = is_wal and not (os.path.exists(log) and os.path.exists(f"{path}-shm"))
            self._unlocked_at = list(map(stamps.settled, (path, log))) if is_unlocked else None
            way = "mode=ro"
            if is_unlocked:
                way = "mode=ro&vfs=unix-none" if os.path.exists(log) else "immutable=1"
            flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
            db = self._connection = apsw.Connection(uri(path, way), flags)
            db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)  # which could delete the log
            db.set_busy_timeout(_BUSY_MS)
            if is_unlocked:
                db.execute(
                    "PRAGMA locking_mode = EXCLUSIVE"
                ).fetchall()  # the log's index in memory
            db.execute("PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF")
            db.limit(apsw.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
            # SQLite sets these up on first use, in a way that the authoriser would refuse.
            db.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')").fetchall()
        db.authorizer = self._authorise
        db.set_progress_handler(self._is_over_limit, 2_000)
        self._memory = apsw.memory_used()

    def _steadily(self, read: Callable[[], Value]) -> Value:
        """Without locks, neither an answer nor an error counts if the owner wrote meanwhile."""
        for _ in range(_TRIES):
            try:
                if self._connection is None:
                    self._open()
                found = read()
                if self._is_undisturbed():
                    return found
            except PluginError:
                if self._is_undisturbed():
                    raise
            self.close()
        raise LockedError("its owner keeps changing it; it will be tried again")

    def _is_undisturbed(self) -> bool:
        files = (self._path, f"{self._path}-wal")
        return self._unlocked_at is None or self._unlocked_at == list(map(stamps.of_path, files))

    def _cursor(self) -> apsw.Cursor:
        assert self._connection
        return self._connection.cursor()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._unlocked_at = None

    def check(self) -> None:
        """Fail now if the file is no database, rather than in a plugin's `pcall`."""
        self.rows("SELECT count(*) FROM sqlite_schema")

    def rows(self, sql: str, values: Any = None) -> list[Any]:
        return self._steadily(lambda: [row for _, row in self._limited(sql, values)])

    def records(self, sql: str, values: Any) -> tuple[list[dict[str, Any]], int]:
        """Rows by column name, and their size in bytes."""
        return self._steadily(lambda: self._despite_bad_text(self._records, sql, values))

    def fingerprint(self, sql: str, values: Any) -> tuple[str, int]:
        """A hash of the rows, and their size in bytes."""
        return self._steadily(lambda: self._despite_bad_text(self._fingerprint, sql, values))

    def _records(self, sql: str, values: Any) -> tuple[list[dict[str, Any]], int]:
        found, size = [], 0
        names: list[str] = []
        for size, row in self._limited(sql, values, names):  # noqa: B007
            found.append(dict(zip(names, row, strict=True)))
        return found, size

    def _fingerprint(self, sql: str, values: Any) -> tuple[str, int]:
        digest, size = xxhash.xxh3_64(), 0
        with self._explained():
            for row in self._execute(sql, values):
                for cell in row:
                    data = cell if type(cell) is bytes else repr(cell).encode()
                    digest.update(data)
                    size += len(data)
                if self._is_over_limit():
                    raise apsw.InterruptError
        return digest.hexdigest(), size

    def _despite_bad_text(self, read: Callable[[str, Any], Value], sql: str, values: Any) -> Value:
        """APSW refuses a text cell that is not UTF-8, so such a query is run again for bytes."""
        try:
            return read(sql, values)
        except PluginError as error:
            if not isinstance(error.__cause__, UnicodeDecodeError):
                raise
        names: list[str] = []

        def note_names(cursor: apsw.Cursor, *_: Any) -> bool:
            names.extend(name for name, _ in cursor.get_description())
            return False  # so that it is not run

        cursor = self._cursor()
        cursor.exec_trace = note_names
        with suppress(apsw.ExecTraceAbort):
            cursor.execute(sql, values)
        cells = [f"c{number}" for number in range(len(names))]
        as_bytes = ", ".join(
            f"iif(typeof({cell}) = 'text', CAST({cell} AS BLOB), {cell}) AS {_identifier(name)}"
            for cell, name in zip(cells, names, strict=True)
        )
        return read(f"WITH q ({', '.join(cells)}) AS ({sql}) SELECT {as_bytes} FROM q", values)

    def highest_mark(self, sql: str) -> Any:
        """The highest value in the second column of a `changed` query."""
        wrapped = f"WITH marked (key, mark) AS ({sql}) SELECT max(mark) FROM marked"
        try:
            mark = self.rows(wrapped, {"since": _LOWEST_MARK})[0][0]
        except PluginError:
            mark = None
        return _LOWEST_MARK if mark is None else mark

    def _limited(
        self, sql: str, values: Any, names: list[str] | None = None
    ) -> Iterator[tuple[int, Any]]:
        size = 0
        with self._explained():
            cursor = self._execute(sql, values)
            for row in cursor:
                if names == []:
                    names += [name for name, _ in cursor.get_description()]
                size += _ROW_OVERHEAD + sum(len(c) for c in row if isinstance(c, str | bytes))
                if size > _MAX_RESULT_BYTES:
                    raise PluginError(f"a query gave more than {_MAX_RESULT_BYTES >> 20} MB")
                yield size, row

    def _execute(self, sql: str, values: Any) -> apsw.Cursor:
        self._deadline = time.thread_time() + _CPU_SECONDS + self.size / _BYTES_PER_CPU_SECOND
        return self._cursor().execute(sql, values)

    def _is_over_limit(self) -> bool:
        grown = apsw.memory_used() - self._memory
        return time.thread_time() > self._deadline or grown > _MAX_SQLITE_BYTES

    def _authorise(self, action: int, table: str | None, column: str | None, *_: Any) -> int:
        if action == apsw.SQLITE_READ and (not column or (table or "").lower() in self._tables):
            return apsw.SQLITE_OK
        if action in (apsw.SQLITE_SELECT, apsw.SQLITE_FUNCTION):
            return apsw.SQLITE_OK
        self._refused = table if action == apsw.SQLITE_READ else None
        return apsw.SQLITE_DENY

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except apsw.AuthError as error:
            if self._refused:
                raise PluginError(f"`tables` does not name {self._refused}") from error
            raise PluginError("only plain SELECT statements are allowed") from error
        except apsw.InterruptError as error:
            raise PluginError("a query ran for too long and was stopped") from error
        except apsw.BusyError as error:
            raise LockedError("its owner keeps it locked; it will be tried again") from error
        except OSError as error:
            raise PluginError(f"cannot read it: {error.strerror}") from error
        except (apsw.Error, UnicodeError, KeyError, TypeError) as error:
            raise PluginError(f"cannot read the database: {error}") from error
