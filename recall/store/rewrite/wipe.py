"""Leaving no trace of removed text: not in search.db, free pages or write-ahead logs.

The duty is recorded with the removal itself, so that after a kill the next run carries it out.
"""

import apsw

from recall.errors import BusyError
from recall.store.connection import DAMAGE, Database
from recall.store.database import Store
from recall.store.history_schema import start_epoch
from recall.store.index import build, vectors


def schedule(db: Database) -> None:
    """Call in the transaction that removes or alters text."""
    db.execute("DELETE FROM files WHERE id NOT IN (SELECT file FROM file_changes)")
    # Without its caches, the very next command indexes, and so comes to `finish`.
    db.execute("DELETE FROM meta WHERE key GLOB 'cache:*'")
    start_epoch(db)
    db.set_meta("wipe", db.get_meta("epoch"))


def is_due(store: Store) -> bool:
    return store.history.get_meta("wipe") is not None


def finish(store: Store) -> None:
    assert store.is_writing
    due = store.history.get_meta("wipe")
    if due is None:
        return
    try:
        _derive_afresh(store)
    except DAMAGE:
        store.discard_search()
        _derive_afresh(store)
    _compact(store, store.history)
    store.history.execute("DELETE FROM meta WHERE key = 'wipe' AND value = ?", (due,))


def _derive_afresh(store: Store) -> None:
    build.catch_up(store)
    vectors.drop_unused(store)
    _compact(store, store.search)


def _compact(store: Store, db: Database) -> None:
    # VACUUM's working copy is as large as the database: too much for memory, and too private for
    # the shared temporary folder.
    db.pragma("temp_store_directory", store.caller.data_path())
    db.pragma("temp_store", "FILE")
    try:
        db.execute("VACUUM main")
    finally:
        db.pragma("temp_store", "MEMORY")
    if db.value("PRAGMA main.wal_checkpoint(TRUNCATE)"):
        raise BusyError("another process is still reading the store")


def finish_or_notify(store: Store) -> bool:
    """Returns whether no trace of removed text is left."""
    try:
        finish(store)
    except (BusyError, apsw.BusyError, apsw.FullError, apsw.IOError) as error:
        store.notice(
            f"removed text is hidden, but not yet wiped from the disk ({error}). "
            "`recall index` tries again."
        )
        return False
    return True
