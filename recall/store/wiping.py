"""Leaving no trace of removed text: not in search.db, free pages or write-ahead logs.

The duty is recorded with the removal itself, so that after a kill the next run carries it out.
"""

import apsw

from recall.errors import BusyError
from recall.paths import data_path
from recall.progress import Observer
from recall.store import keyword_index, vectors
from recall.store.connection import DAMAGE, get_meta, set_meta, value
from recall.store.database import Store
from recall.store.history_schema import start_epoch


def schedule(db: apsw.Connection) -> None:
    """Call in the transaction that removes or alters text."""
    # Plugins' saved state may quote anything. Without it, a file that grows is read from its start.
    db.execute("DELETE FROM cursors")
    db.execute("DELETE FROM files WHERE id NOT IN (SELECT file FROM file_changes)")
    # Without its caches, the very next command indexes, and so comes to `finish`.
    db.execute("DELETE FROM meta WHERE key GLOB 'cache:*'")
    start_epoch(db)
    set_meta(db, "wipe", get_meta(db, "epoch"))


def is_due(store: Store) -> bool:
    return get_meta(store.history, "wipe") is not None


def finish(store: Store, observer: Observer) -> None:
    """Needs the index lock."""
    due = get_meta(store.history, "wipe")
    if due is None:
        return
    try:
        _derive_afresh(store, observer)
    except DAMAGE:
        store.discard_search()
        _derive_afresh(store, observer)
    _compact(store.history)
    store.history.execute("DELETE FROM meta WHERE key = 'wipe' AND value = ?", (due,))


def _derive_afresh(store: Store, observer: Observer) -> None:
    keyword_index.catch_up(store, observer)
    vectors.drop_unused(store)
    _compact(store.search)


def _compact(db: apsw.Connection) -> None:
    # VACUUM's working copy is as large as the database: too much for memory, and too private for
    # the shared temporary folder.
    db.pragma("temp_store_directory", data_path())
    db.pragma("temp_store", "FILE")
    try:
        db.execute("VACUUM main")
    finally:
        db.pragma("temp_store", "MEMORY")
    if value(db, "PRAGMA main.wal_checkpoint(TRUNCATE)"):
        raise BusyError("another process is still reading the store")
