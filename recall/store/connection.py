"""Opening SQLite files, and turning SQLite's failures into recall's."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import apsw

from recall.errors import BusyError, RecallError
from recall.paths import data_path, open_private

_BUSY_SECONDS = 30
DAMAGE = (apsw.CorruptError, apsw.NotADBError)


def uri(path: str, parameters: str) -> str:
    escaped = path.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    return f"file:{escaped}?{parameters}"


def reading_uri(path: str, can_write_beside: bool) -> str:
    """How to read a WAL database.

    A reader must create the side files if they are missing. Where it may not, their absence also
    means that nobody is writing and that the main file is whole, so it is read as it stands.
    """
    is_shared = can_write_beside or os.path.exists(f"{path}-wal")
    return uri(path, "mode=ro" if is_shared else "immutable=1")


def create_private(path: str) -> None:
    """Create an empty database file. SQLite gives its side files the same permissions."""
    if os.path.exists(path):
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.chmod(os.path.dirname(path), 0o700)
    with suppress(FileExistsError):
        os.close(open_private(path, os.O_CREAT | os.O_EXCL))


def connect(path: str, writable: bool) -> apsw.Connection:
    access = apsw.SQLITE_OPEN_READWRITE if writable else apsw.SQLITE_OPEN_READONLY
    name = uri(path, "mode=rw") if writable else reading_uri(path, can_write_beside=False)
    db = apsw.Connection(name, access | apsw.SQLITE_OPEN_URI)
    db.set_busy_timeout(_BUSY_SECONDS * 1000)
    # Sorting must not spill history into the shared temporary folder.
    db.execute("PRAGMA temp_store = MEMORY")
    return db


def prepare_for_writing(db: apsw.Connection) -> None:
    # In WAL mode a power cut can lose the last commit but not damage the file, and what was
    # lost is read again because its read position went with it.
    db.execute("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 0").fetchall()


def enable_wal(db: apsw.Connection) -> None:
    """Switch to WAL. The switch ignores the busy timeout, so it is retried here."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


@contextmanager
def transaction(db: apsw.Connection) -> Iterator[None]:
    """Take the write lock up front: upgrading a read lock fails without waiting."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def rows(db: apsw.Connection, sql: str, values: Any = None) -> list[Any]:
    return db.execute(sql, values).fetchall()


def column(db: apsw.Connection, sql: str, values: Any = None) -> list[Any]:
    return [row[0] for row in db.execute(sql, values)]


def value(db: apsw.Connection, sql: str, values: Any = None) -> Any:
    found = rows(db, sql, values)
    return found[0][0] if found else None


def number_list(numbers: Any) -> str:
    """Integers as one value for `IN (SELECT value FROM json_each(?))`."""
    return f"[{','.join(map(str, numbers))}]"


def get_meta(db: apsw.Connection, key: str) -> Any:
    return value(db, "SELECT value FROM meta WHERE key = ?", (key,))


def set_meta(db: apsw.Connection, key: str, new: str | int | bytes | None) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, new))


def explain(error: apsw.Error) -> RecallError:
    folder = data_path()
    if isinstance(error, DAMAGE):
        return RecallError(f"a database in {folder} is damaged. Run `recall doctor --fix`.")
    if isinstance(error, apsw.BusyError):
        return BusyError("another recall process kept the store busy for too long. Try again.")
    if isinstance(error, apsw.FullError | apsw.IOError):
        return RecallError(
            f"cannot write to {folder} ({error}). Free some disk space; nothing stored was lost."
        )
    return RecallError(f"cannot use the store in {folder} ({error}). Run `recall doctor`.")
