"""Storing what is new before history is read."""

import time
from _thread import allocate_lock
from typing import TYPE_CHECKING

import apsw

from recall import processes
from recall.errors import BusyError
from recall.sources.watchlist import Watchlists
from recall.store import connection
from recall.store.database import Store
from recall.store.index import fulltext

if TYPE_CHECKING:
    from subprocess import Popen

_LOCK_SECONDS = 0.5
_CHILD_SECONDS = 3.0
_BRIEF_SECONDS = 0.2
_STALE = "answering from what is stored, without the newest history"
# By store: the child process that is indexing it, and until when callers wait for that.
_children: dict[str, tuple["Popen[bytes]", float]] = {}
_children_lock = allocate_lock()


def is_current(store: Store) -> bool:
    watched = Watchlists.load(store)
    unchanged = watched.unchanged()
    return bool(unchanged) and len(unchanged) == len(watched.lists) and fulltext.is_current(store)


def refresh(store: Store, *, in_child: bool, is_patient: bool = False) -> None:
    """Store what is new, or say why not. Only if patient does it wait long for others.

    A child process does it for callers that must answer during a long index, or may end mid-way.
    """
    if not store.writable:
        store.notice(f"the store is read-only here; {_STALE}")
    elif in_child:
        _refresh_in_child(store, is_patient)
    else:
        from recall.ingest import indexer

        try:
            with store.writing(_LOCK_SECONDS):
                indexer.run(store, indexer.IndexRequest())
        except BusyError:
            store.notice(f"another recall is indexing; {_STALE}")
        except (apsw.FullError, apsw.IOError, apsw.ReadOnlyError) as error:
            store.notice(f"{connection.explain(error, store.caller.data_path())} For now, {_STALE}")


def _refresh_in_child(store: Store, is_patient: bool) -> None:
    from subprocess import TimeoutExpired

    key = store.history_path
    with _children_lock:
        if key not in _children or _children[key][0].poll() is not None:
            child = processes.start(store.caller, "_catch_up", is_this_version=True)
            _children[key] = child, time.monotonic() + _CHILD_SECONDS
        child, deadline = _children[key]
    store.close_search()  # the child may replace it
    try:
        # An index that has outlasted one caller's wait is a long one.
        if child.wait(None if is_patient else max(deadline - time.monotonic(), _BRIEF_SECONDS)):
            store.notice(f"indexing failed, and `recall index` says why; {_STALE}")
    except TimeoutExpired:
        store.notice(f"history is still being indexed; {_STALE}. Ask again soon")
