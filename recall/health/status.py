"""Counts and sizes."""

import os
from typing import NamedTuple

from recall import __version__
from recall.background import client
from recall.embedding import models
from recall.paths import data_path
from recall.sources.catalog import Catalog
from recall.sources.overview import SourceOverview, overview
from recall.store import vectors
from recall.store.database import Store


class Status(NamedTuple):
    version: str
    folder: str
    sessions: int
    events: int
    history_bytes: int
    search_bytes: int
    model: str
    vectors: int
    waiting: int
    background: int | None
    sources: list[SourceOverview]


def gather(store: Store, catalog: Catalog) -> Status:
    sources = overview(store, catalog)
    model = models.configured()
    waiting = vectors.backlog_size(store)
    return Status(
        version=__version__,
        folder=data_path(),
        sessions=sum(source.sessions for source in sources),
        events=sum(source.events for source in sources),
        history_bytes=_size(store.history_path),
        search_bytes=_size(store.search_path),
        model=model.name,
        vectors=vectors.count(store) if vectors.has_any(store, model.identity) else 0,
        waiting=waiting,
        background=client.running_process(),
        sources=sources,
    )


def _size(database: str) -> int:
    return sum(
        os.path.getsize(path) for path in (database, f"{database}-wal") if os.path.exists(path)
    )
