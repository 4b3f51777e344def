"""Running a plugin without storing anything, for `plugin test`."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from recall.ingest.pool import Pool
from recall.projects import current_project
from recall.sources import changes, locations
from recall.sources.jobs import Job, Look
from recall.sources.locations import ANYWHERE, Places
from recall.sources.manifest import Plugin
from recall.store.incoming import Batch, SessionPart
from recall.store.units import Problem


class Trial(NamedTuple):
    sessions: list[SessionPart]
    problems: list[Problem]
    units_read: int
    units_found: int


def run(pool: Pool, plugin: Plugin, sample: str | None, limit: int) -> Trial:
    """On the sample, a file or a folder, or else on the plugin's own places."""
    found = [changes.find_under(roots, look, None) for look, roots in _looks(plugin, sample)]
    jobs: list[Job] = [job for changed in found for job in changed.jobs]
    batches = [item for item in pool.read(jobs[:limit]) if isinstance(item, Batch)]
    batches += [batch for changed in found for batch in changed.afterwards]
    sessions: dict[str, SessionPart] = {}
    for part in (part for batch in batches for part in batch.parts):
        earlier = sessions.setdefault(part.native_id, part._replace(events=[]))
        earlier.events.extend(part.events)
        told = {name: value for name, value in part._asdict().items() if value and name != "events"}
        sessions[part.native_id] = earlier._replace(**told)
    problems = {
        batch.unit: Problem(plugin.id, batch.unit.path, batch.bad_lines, batch.problem)
        for batch in batches
        if batch.problem
    }
    with_events = [session for session in sessions.values() if session.events]
    return Trial(with_events, list(problems.values()), min(len(jobs), limit), len(jobs))


def _looks(plugin: Plugin, sample: str | None) -> Iterator[tuple[Look, list[locations.Root]]]:
    projects = [current_project()]
    looks = [Look(plugin, number, projects) for number in range(len(plugin.readers))]
    if sample and os.path.isfile(sample):
        name = os.path.basename(sample)
        look = max(looks, key=lambda look: _fit(look, name))
        yield look, [locations.lone_root(sample)]
        return
    places = Places(True, locations.named_by_variables(plugin), projects)
    if sample:
        places = Places(False, [sample, sample + ANYWHERE], projects)
    for look in looks:
        yield look, locations.roots(plugin, look.reader, places)


def _fit(look: Look, name: str) -> tuple[bool, bool]:
    """How surely a file of this name is the reader's. Of equals, `max` takes the first."""
    is_root = any(fnmatchcase(name, os.path.basename(root)) for root in look.reader.roots)
    return is_root, any(glob != "*" and fnmatchcase(name, glob) for glob in look.reader.globs)
