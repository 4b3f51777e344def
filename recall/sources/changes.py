"""Comparing a reader's files with what was read of them."""

import json
import os
import time
from collections import defaultdict

from recall.sources import locations, stamps
from recall.sources.jobs import Changes, Look
from recall.sources.locations import Root
from recall.sources.side_files import PROJECTS, stamp_of_projects
from recall.sources.walk import Found, Walk
from recall.store import units
from recall.store.database import Store
from recall.store.units import Unit

# Beyond these numbers, a query checks only the folders, the newest files and their side files. The
# rest wait for the next thorough check, or for the watch list to expire.
_WATCHED_LOGS = 10_000
_WATCHED_DOCUMENTS = 1_000
_QUIET_LOG_SECONDS = 600
_WATCHED_SIDE_FILES = 600
_PARTIAL_WATCH_SECONDS = 300
_LOCKED_SECONDS = 1
# How many units without a project a query reads again when another project becomes known.
_PROJECT_RETRIES = 50


def find(store: Store, look: Look) -> Changes:
    places = locations.places(store, look.plugin, look.projects)
    lists = {path: stamps.of_path(path) for path in locations.home_lists(look.plugin)}
    changes = find_under(locations.roots(look.plugin, look.reader, places), look, store)
    changes.watched = lists if look.reader.is_dormant else changes.watched | lists
    return changes


def find_under(roots: list[Root], look: Look, store: Store | None) -> Changes:
    """What a reader has to do. Without a store, everything."""
    changes = Changes()
    known: dict[str, dict[str, Unit]] = defaultdict(dict)
    for unit in units.of_reader(store, look.plugin.id, look.number) if store else ():
        known[unit.path][unit.key] = unit
    files = _files(roots, look, changes)
    retries = len(files) if look.thorough else _PROJECT_RETRIES
    projects = stamp_of_projects(look.projects)
    for file in sorted(files, key=lambda file: -file.modified):
        in_file = known.pop(file.path, {})
        if look.reader.keys:
            from recall.sources import keyed

            keyed.compare(file, in_file, look, store, changes)
            continue
        stored = in_file.get("")
        rested_on = json.loads(stored.depends) if stored and stored.depends else {}
        may_find_project = rested_on.pop(PROJECTS, projects) != projects and retries > 0
        retries -= may_find_project
        restarts = not stored or look.must_restart(stored) or may_find_project
        if not restarts and (look.thorough or not _is_quiet_log(look, file.modified)):
            restarts = _moved(rested_on)
        if restarts or (stored and (look.is_due(stored) or stored.stamp != str(file.stamp))):
            job = look.job(file.path, "", file.home, file.stamp, file.size)
            if store and stored and not restarts:
                job = job._replace(
                    cursor=units.cursor_of(store, stored.row), depends=stored.depends
                )
            changes.jobs.append(job)
    changes.jobs.sort(key=lambda job: job.unit)
    for path, in_file in known.items():
        left = [unit for unit in in_file.values() if not unit.gone]
        if left and _is_there(path, look):
            changes.abandoned += [unit.row for unit in left if unit.stamp or unit.troubled]
        else:
            changes.gone += [unit.row for unit in left]
    return changes


def watch_side_files(store: Store, look: Look, changes: Changes) -> None:
    """Once the jobs are stored: also watch what the most recent units rest on."""
    room = _WATCHED_SIDE_FILES
    if look.reader.reads_database and units.any_postponed(store, look.plugin.id, look.number):
        changes.watch_seconds = _LOCKED_SECONDS
    for file, depends in units.newest_depends(store, look.plugin.id, look.number):
        if file not in changes.watched:
            continue
        if _is_quiet_log(look, _modified(file)):
            continue
        if room <= 0:
            changes.watch_seconds = min(changes.watch_seconds, _PARTIAL_WATCH_SECONDS)
            return
        rested_on = json.loads(depends)
        rested_on.pop(PROJECTS, None)
        # A very long session is watched at both ends: its folders, and its latest files.
        paths = list(rested_on)
        if len(paths) > _WATCHED_SIDE_FILES // 10:
            paths = paths[:10] + paths[10 - _WATCHED_SIDE_FILES // 10 :]
            changes.watch_seconds = min(changes.watch_seconds, _PARTIAL_WATCH_SECONDS)
        room -= len(paths)
        for path in paths:
            changes.watched.setdefault(path, stamps.of_path(path) and rested_on[path])


def _is_quiet_log(look: Look, modified: float) -> bool:
    """A log's side files are written along with it, so those of an old one need no watching."""
    return look.reader.kind == "line" and time.time() - modified > _QUIET_LOG_SECONDS


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def files_under(roots: list[Root], look: Look) -> list[Found]:
    return _files(roots, look, Changes())


def _files(roots: list[Root], look: Look, changes: Changes) -> list[Found]:
    if look.reader.kind == "git":
        from recall.sources import git

        return git.repositories(roots, changes.watched)
    walk = Walk(roots, look.reader)
    room = _WATCHED_DOCUMENTS if look.reader.kind == "file" else _WATCHED_LOGS
    newest = sorted(walk.files, key=lambda file: -file.modified)[:room]
    changes.watched = walk.folders | {file.path: file.stamp for file in newest}
    if len(newest) < len(walk.files):
        changes.watch_seconds = _PARTIAL_WATCH_SECONDS
    if not look.reader.reads_database:
        return walk.files
    files = []
    for file in walk.files:
        log = f"{os.path.realpath(file.path)}-wal"
        both = {path: stamps.settled(path) for path in (file.path, log)}
        changes.watched |= both
        files.append(file._replace(stamp=hash(tuple(both.values()))))
    return files


def _moved(rested_on: dict[str, int]) -> bool:
    """Whether a side file changed. One that was cleaned up has nothing new to tell."""
    return any(stamps.of_path(path) not in (was, stamps.MISSING) for path, was in rested_on.items())


def _is_there(path: str, look: Look) -> bool:
    return os.path.isdir(path) if look.reader.kind == "git" else os.path.isfile(path)
