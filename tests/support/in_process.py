"""Indexing and looking at the store in the test's own process."""

import shutil
from contextlib import contextmanager

import pytest

from recall import Recall, background_client
from recall.caller import Caller
from recall.ingest import indexer
from recall.ingest.pool import Pool
from recall.store.history import events, sessions
from recall.store.index import fulltext


class _LastingPool(Pool):
    def close(self):
        self._stops.clear()


def caller():
    """This process, with the scratch home that it has just now."""
    return Caller.of_process()


def open_store(folder=None):
    return Recall(folder)._access.opened()


def background_process():
    return (state := background_state()) and state.process


def background_state():
    return background_client.state(caller())


@contextmanager
def lasting_workers():
    pool = _LastingPool(caller())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexer, "Pool", lambda _: pool)
        try:
            yield
        finally:
            Pool.close(pool)


def index(folder, *, afresh=False):
    """Bring the store in this folder up to date. Returns each session's events, by its id."""
    if afresh:
        shutil.rmtree(folder, ignore_errors=True)
    with open_store(folder) as store, store.writing():
        indexer.run(store, indexer.IndexRequest())
        assert fulltext.is_current(store)
        return contents(store)


def contents(store):
    return {
        session.id: list(
            events.in_order(store, [h.row for h in events.headings(store, session.row)])
        )
        for session in sessions.select(store, "1")
    }


def stored_events():
    """Counted without running recall, which would itself pick up what is new."""
    with open_store() as store:
        return sum(events for _, events, _ in sessions.counts_by_source(store).values())
