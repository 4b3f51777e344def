"""Comparing a reader's files with what was read of them."""

import os
from collections.abc import Container
from typing import NamedTuple

from recall.sources import locations
from recall.sources.manifest import Plugin
from recall.sources.walk import Walk
from recall.store import units
from recall.store.database import Store
from recall.store.incoming import UnitName

# Beyond this many files, a query checks only the folders and the newest files. The rest wait for
# the next thorough check, or for the watch list to expire.
_WATCHED_FILES = 10_000
_PARTIAL_WATCH_SECONDS = 300


class Job(NamedTuple):
    """One file for a worker to read."""

    plugin: Plugin
    unit: UnitName
    home: str
    stamp: str
    size: int
    cursor: bytes | None


class Changes(NamedTuple):
    jobs: list[Job]
    gone: list[int]
    watched: dict[str, int]
    watch_seconds: float


def find(
    store: Store, plugin: Plugin, number: int, *, retry: bool, reread: Container[int]
) -> Changes:
    """What a reader has to do. `retry` gives failed files another chance; `reread` names units."""
    reader = plugin.readers[number]
    walk = Walk(locations.roots(store, plugin, reader), reader.globs)
    known = {unit.path: unit for unit in units.of_reader(store, plugin.id, number)}
    jobs = []
    for file in walk.files:
        unit = known.pop(file.path, None)
        cursor = None
        if unit and unit.plugin == plugin.digest and unit.row not in reread:
            if unit.stamp == str(file.stamp) and not (retry and unit.troubled):
                continue
            cursor = units.cursor_of(store, unit.row)
        name = UnitName(plugin.id, number, file.path)
        jobs.append(Job(plugin, name, file.home, str(file.stamp), file.size, cursor))
    gone = [unit.row for unit in known.values() if not unit.gone and not os.path.isfile(unit.path)]

    newest = sorted(walk.files, key=lambda file: -file.modified)[:_WATCHED_FILES]
    watched = walk.folders | {file.path: file.stamp for file in newest}
    is_partial = len(newest) < len(walk.files)
    return Changes(jobs, gone, watched, _PARTIAL_WATCH_SECONDS if is_partial else float("inf"))
