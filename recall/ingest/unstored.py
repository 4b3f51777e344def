"""Running a plugin without storing anything: to test it, or to recover a file with its secrets."""

import os
from collections.abc import Iterator
from contextlib import closing
from fnmatch import fnmatchcase
from typing import NamedTuple

from recall.caller import Caller
from recall.ingest.pool import Pool
from recall.projects import current_project
from recall.sources import catalog, changes, locations
from recall.sources.jobs import Changes, Job, Scan
from recall.sources.locations import ANYWHERE, Places
from recall.sources.manifest import Plugin
from recall.store.database import Store
from recall.store.history import source_state, units
from recall.store.history.incoming import Batch, NewEvent, SessionPart
from recall.store.history.units import ReadProblem


class Trial(NamedTuple):
    sessions: list[SessionPart]
    problems: list[ReadProblem]
    units_read: int
    units_found: int


def try_plugin(caller: Caller, pool: Pool, plugin: Plugin, sample: str | None, limit: int) -> Trial:
    """On the sample, a file or a folder, or else on the plugin's own places."""
    found = [
        changes.find_under(roots, scan, None) for scan, roots in _scans(caller, plugin, sample)
    ]
    jobs: list[Job] = [job for changed in found for job in changed.jobs]
    batches = [item for item in pool.read(jobs[:limit]) if isinstance(item, Batch)]
    batches += [batch for changed in found for batch in changed.afterwards]
    sessions: dict[str, SessionPart] = {}
    for part in (part for batch in batches for part in batch.parts):
        earlier = sessions.setdefault(part.native_id, part._replace(events=[]))
        earlier.events.extend(part.events)
        stated = {
            name: value for name, value in part._asdict().items() if value and name != "events"
        }
        sessions[part.native_id] = earlier._replace(**stated)
    problems = {
        batch.unit: ReadProblem(plugin.id, batch.unit.path, batch.bad_lines, batch.problem)
        for batch in batches
        if batch.problem
    }
    with_events = [session for session in sessions.values() if session.events]
    return Trial(with_events, list(problems.values()), min(len(jobs), limit), len(jobs))


def _scans(
    caller: Caller, plugin: Plugin, sample: str | None
) -> Iterator[tuple[Scan, list[locations.Root]]]:
    projects = [current_project(caller)]
    scans = [Scan(caller, plugin, number, projects) for number in range(len(plugin.readers))]
    if sample and os.path.isfile(sample):
        name = os.path.basename(sample)
        scan = max(scans, key=lambda scan: _fit(scan, name))
        yield scan, [locations.lone_root(sample)]
        return
    places = Places(caller, True, locations.named_by_variables(caller, plugin), projects)
    if sample:
        places = Places(caller, False, [sample, sample + ANYWHERE], projects)
    for scan in scans:
        yield scan, locations.roots(plugin, scan.reader, places)


def _fit(scan: Scan, name: str) -> tuple[bool, bool]:
    """How surely a file of this name is the reader's. Of equals, `max` takes the first."""
    is_root = any(fnmatchcase(name, os.path.basename(root)) for root in scan.reader.roots)
    return is_root, any(glob != "*" and fnmatchcase(name, glob) for glob in scan.reader.globs)


def unredacted_events(store: Store, unit_row: int) -> Iterator[NewEvent]:
    """The unit's events as its source has them now; none if it is gone. Nothing is stored."""
    name = units.where_read(store, unit_row)
    with closing(Pool(store.caller)) as pool:
        installed = catalog.load(store, pool.describe)
        plugins = {plugin.id: plugin for plugin in installed.plugins + installed.idle}
        plugin = plugins.get(name.source) if name else None
        if not name or not plugin or not 0 <= name.reader < len(plugin.readers):
            return
        scan = Scan(store.caller, plugin, name.reader, source_state.worked_in(store))
        roots = locations.roots(plugin, scan.reader, locations.places(store, plugin, scan.projects))
        for file in changes.files_under(roots, scan, Changes()):
            if file.path == name.path:
                job = scan.job(file.path, name.key, file.home, "", file.size)
                for batch in pool.read([job._replace(is_redacted=False)]):
                    if isinstance(batch, Batch):
                        yield from (event for part in batch.parts for event in part.events)
