"""Picking up what is new before a command reads history."""

from collections.abc import Iterator
from contextlib import contextmanager

import apsw

from recall import locks
from recall.errors import BusyError
from recall.progress import Observer
from recall.sources.survey import Survey
from recall.store import connection, keyword_index, sessions
from recall.store.database import Store

_WAIT_SECONDS = 0.5
_STALE = "answering from what is stored, without the newest history"


def is_current(store: Store) -> bool:
    survey = Survey.load(store)
    quiet = survey.unchanged()
    return bool(quiet) and len(quiet) == len(survey.watchlists) and keyword_index.is_current(store)


def refresh(store: Store, observer: Observer) -> None:
    """Store what is new, or say why not. Never waits long for another process."""
    if is_current(store):
        return
    if not store.writable:
        observer.notice(f"the store is read-only here; {_STALE}")
        return
    from recall.ingest import indexing

    try:
        with locks.hold("index", _WAIT_SECONDS):
            indexing.run(store, indexing.Request(), observer)
    except BusyError:
        observer.notice(f"another recall is indexing; {_STALE}")
    except (apsw.FullError, apsw.IOError, apsw.ReadOnlyError) as error:
        observer.notice(f"{connection.explain(error)} For now, {_STALE}")


@contextmanager
def current_store(observer: Observer) -> Iterator[Store]:
    """The store, brought up to date. Every command that reads history starts here."""
    with Store() as store:
        refresh(store, observer)
        if not sessions.any_stored(store):
            from recall.sources.overview import nothing_found

            observer.notice(nothing_found(store))
        yield store
