"""Adding to the activity tables of search.db, or to a private copy where that cannot be done."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from recall import locks
from recall.errors import BusyError
from recall.store import activity_schema, epochs
from recall.store.connection import transaction
from recall.store.database import Store


@contextmanager
def table(store: Store, name: str) -> Iterator[None]:
    """Within this, the table may be read. One that a purge has outdated is seen as empty."""
    if not epochs.is_shared(store):
        _shadow(store, name, is_copied=False)
    try:
        yield
    finally:
        store.search.execute(f"DROP TABLE IF EXISTS temp.{name}")


def add(store: Store, name: str, rows: list[Any], epoch: str, *, must: bool = True) -> bool:
    """Keep rows that were derived in this epoch. Returns whether they will outlast the process.

    If not, and they `must` be readable, the rest of the `table` block sees them all the same.
    """
    if not rows:
        return True
    db = store.search
    insert = f"INSERT OR IGNORE INTO {name} VALUES ({', '.join('?' * len(rows[0]))})"
    if store.writable and not db.table_exists("temp", name):
        with suppress(BusyError), locks.hold("index", 0):
            if epochs.still_holds(store, epoch):
                with transaction(db):
                    db.executemany(insert, rows)
                return True
    if must:
        if not db.table_exists("temp", name):
            _shadow(store, name, is_copied=True)
        db.executemany(insert, rows)
    return False


def _shadow(store: Store, name: str, *, is_copied: bool) -> None:
    db = store.search
    db.execute(f"CREATE TEMP TABLE {name} {activity_schema.COLUMNS[name]}")
    if is_copied:
        db.execute(f"INSERT INTO temp.{name} SELECT * FROM main.{name}")
    for index in activity_schema.INDEXES.get(name, ()):
        db.execute(f"CREATE INDEX temp.{index}")
