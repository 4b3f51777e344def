"""Indexing and looking at the store in the test's own process."""

import shutil
from contextlib import contextmanager

import pytest

from recall import locks
from recall.ingest import indexing
from recall.ingest.pool import Pool
from recall.progress import Observer
from recall.store import events, keyword_index, sessions
from recall.store.database import Store


class _LastingPool(Pool):
    def close(self):
        self._stops.clear()


@contextmanager
def lasting_workers():
    pool = _LastingPool()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexing, "Pool", lambda: pool)
        try:
            yield
        finally:
            Pool.close(pool)


def index(folder, *, afresh=False):
    """Bring the store in this folder up to date. Returns each session's events, by its id."""
    if afresh:
        shutil.rmtree(folder, ignore_errors=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECALL_HOME", str(folder))
        with Store() as store, locks.hold("index"):
            indexing.run(store, indexing.Request(), Observer())
            assert keyword_index.is_current(store)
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
    with Store() as store:
        return sum(events for _, events, _ in sessions.counts_by_source(store).values())
