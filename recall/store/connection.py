"""Opening SQLite files, and turning SQLite's failures into recall's."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import apsw

from recall.errors import BusyError, RecallError, StoreError
from recall.paths import open_private

_BUSY_SECONDS = 30
DAMAGE = (apsw.CorruptError, apsw.NotADBError)


class EmptiedError(apsw.CorruptError):
    """recall never leaves history.db empty, so something else has."""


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


@contextmanager
def created(path: str) -> Iterator["Database"]:
    """Built under another name, so that no process ever opens a half-made one. Hold a lock."""
    draft = f"{path}.new"
    delete_files(draft)
    os.close(open_private(draft, os.O_CREAT | os.O_EXCL))  # its side files get the same mode
    with closing(connect(draft, writable=True)) as db:
        yield db
        db.enable_wal()
    delete_files(path)
    os.rename(draft, path)


def delete_files(path: str) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            os.remove(path + suffix)


def require_content(path: str) -> None:
    """Ask before opening: SQLite takes an empty file for a new one, and deletes its log."""
    if os.path.getsize(path) <= 1:
        raise EmptiedError("it has been emptied")


class Database(apsw.Connection):
    """A connection to one of recall's own files."""

    def rows(self, sql: str, values: Any = None) -> list[Any]:
        return self.execute(sql, values).fetchall()

    def column(self, sql: str, values: Any = None) -> list[Any]:
        return [row[0] for row in self.execute(sql, values)]

    def value(self, sql: str, values: Any = None) -> Any:
        found = self.rows(sql, values)
        return found[0][0] if found else None

    def insert(self, table: str, names: list[str], new_rows: list[Any]) -> None:
        places = ", ".join("?" for _ in names)
        self.executemany(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({places})", new_rows)

    def get_meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", (key,))

    def set_meta(self, key: str, new: str | int | bytes | None) -> None:
        self.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, new))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Take the write lock up front: upgrading a read lock fails without waiting."""
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
            self.execute("COMMIT")
        finally:
            if self.in_transaction:
                self.execute("ROLLBACK")

    def enable_wal(self) -> None:
        """Switch to WAL. The switch ignores the busy timeout, so it is retried here."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except apsw.BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def prepare_for_writing(self) -> None:
        # In WAL mode a power cut can lose the last commit but not damage the file, and what was
        # lost is read again because its read position went with it.
        self.execute("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 0").fetchall()
        # macOS's plain fsync leaves data in the drive's cache, to be written in any order.
        self.execute("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON")

    def version_of(self, path: str, application_id: int) -> int:
        """The file's version; 0 if it is empty. Refuses another program's."""
        application, version, tables = self.execute(
            "SELECT a.*, v.*, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id a, pragma_user_version v"
        ).get
        if application != application_id and (application or tables):
            raise StoreError(
                f"{path} belongs to another program, and is untouched. "
                "Set RECALL_HOME to give recall a folder of its own."
            )
        return int(version)


def connect(path: str, writable: bool) -> Database:
    access = apsw.SQLITE_OPEN_READWRITE if writable else apsw.SQLITE_OPEN_READONLY
    name = uri(path, "mode=rw") if writable else reading_uri(path, can_write_beside=False)
    db = Database(name, access | apsw.SQLITE_OPEN_URI)
    db.set_busy_timeout(_BUSY_SECONDS * 1000)
    # Sorting must not spill history into the shared temporary folder.
    db.execute("PRAGMA temp_store = MEMORY")
    return db


LISTED = "IN (SELECT value FROM json_each(?))"  # its parameter is a `number_list`


def number_list(numbers: Any) -> str:
    """Integers as one value for `IN (SELECT value FROM json_each(?))`."""
    return f"[{','.join(map(str, numbers))}]"


def explain(error: apsw.Error, folder: str) -> RecallError:
    if isinstance(error, EmptiedError):
        return StoreError(f"history.db in {folder} has been emptied. Run `recall doctor --fix`.")
    if isinstance(error, DAMAGE):
        return StoreError(f"a database in {folder} is damaged. Run `recall doctor --fix`.")
    if isinstance(error, apsw.BusyError):
        return BusyError("another recall process kept the store busy for too long. Try again.")
    if isinstance(error, apsw.FullError | apsw.IOError):
        return StoreError(
            f"cannot write to {folder} ({error}). Free some disk space; nothing stored was lost."
        )
    return StoreError(f"cannot use the store in {folder} ({error}). Run `recall doctor --fix`.")
