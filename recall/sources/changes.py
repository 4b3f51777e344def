"""Comparing a reader's files with what was read of them."""

import json
import os
import time
from collections import defaultdict

from recall.sources import locations, stamps, walk
from recall.sources.jobs import Changes, Scan
from recall.sources.locations import Root
from recall.sources.stamps import PROJECTS, stamp_of_projects
from recall.sources.walk import Found, Walk
from recall.store.database import Store
from recall.store.history import units
from recall.store.history.units import Unit

# Beyond these numbers, a query checks only the folders, the newest files and their side files. The
# rest wait for the next thorough check, or for the watch list to expire.
_WATCHED_LOGS = 10_000
_WATCHED_DOCUMENTS = 1_000
_IDLE_LOG_SECONDS = 600
_WATCHED_SIDE_FILES = 600
_PARTIAL_WATCH_SECONDS = 300
_LOCKED_SECONDS = 1
# How many units without a project a query reads again when another project becomes known.
_PROJECT_RETRIES = 50


def find(store: Store, scan: Scan) -> Changes:
    places = locations.places(store, scan.plugin, scan.projects)
    lists = {path: stamps.of_path(path) for path in locations.home_lists(scan.caller, scan.plugin)}
    changes = find_under(locations.roots(scan.plugin, scan.reader, places), scan, store)
    changes.watched = lists if scan.reader.is_dormant else changes.watched | lists
    return changes


def find_under(roots: list[Root], scan: Scan, store: Store | None) -> Changes:
    """What a reader has to do. Without a store, everything."""
    changes = Changes()
    known: dict[str, dict[str, Unit]] = defaultdict(dict)
    for unit in units.of_reader(store, scan.plugin.id, scan.number) if store else ():
        known[unit.path][unit.key] = unit
    files = files_under(roots, scan, changes)
    retries = len(files) if scan.thorough else _PROJECT_RETRIES
    projects = stamp_of_projects(scan.projects)
    for file in sorted(files, key=lambda file: -file.modified):
        in_file = known.pop(file.path, {})
        if scan.reader.keys:
            from recall.sources import database_changes

            database_changes.compare(file, in_file, scan, store, changes)
            continue
        stored = in_file.get("")
        depends_on = json.loads(stored.depends) if stored and stored.depends else {}
        may_find_project = depends_on.pop(PROJECTS, projects) != projects and retries > 0
        retries -= may_find_project
        restarts = not stored or scan.must_restart(stored) or may_find_project
        if not restarts and (scan.thorough or not _is_idle_log(scan, file.modified)):
            restarts = _moved(depends_on)
        if restarts or (stored and (scan.is_due(stored) or stored.stamp != str(file.stamp))):
            job = scan.job(file.path, "", file.home, file.stamp, file.size)
            if store and stored and not restarts:
                job = job._replace(
                    cursor=units.cursor_of(store, stored.row), depends=stored.depends
                )
            changes.jobs.append(job)
    changes.jobs.sort(key=lambda job: job.unit)
    for path, in_file in known.items():
        left = [unit for unit in in_file.values() if not unit.gone]
        if left and (os.path.isdir if scan.reader.kind == "git" else os.path.isfile)(path):
            changes.abandoned += [unit.row for unit in left if unit.stamp or unit.has_failed]
        else:
            changes.gone += [unit.row for unit in left]
    return changes


def watch_side_files(store: Store, scan: Scan, changes: Changes) -> None:
    """Once the jobs are stored: also watch what the most recent units depend on."""
    room = _WATCHED_SIDE_FILES
    if scan.reader.reads_database and units.any_postponed(store, scan.plugin.id, scan.number):
        changes.watch_seconds = _LOCKED_SECONDS
    for file, depends in units.newest_depends(store, scan.plugin.id, scan.number):
        if file not in changes.watched:
            continue
        if _is_idle_log(scan, _modified(file)):
            continue
        if room <= 0:
            changes.watch_seconds = min(changes.watch_seconds, _PARTIAL_WATCH_SECONDS)
            return
        depends_on = json.loads(depends)
        depends_on.pop(PROJECTS, None)
        # A very long session is watched at both ends: its folders, and its latest files.
        paths = list(depends_on)
        if len(paths) > _WATCHED_SIDE_FILES // 10:
            paths = paths[:10] + paths[10 - _WATCHED_SIDE_FILES // 10 :]
            changes.watch_seconds = min(changes.watch_seconds, _PARTIAL_WATCH_SECONDS)
        room -= len(paths)
        for path in paths:
            changes.watched.setdefault(path, stamps.of_path(path) and depends_on[path])


def _is_idle_log(scan: Scan, modified: float) -> bool:
    """A log's side files are written along with it, so those of an old one need no watching."""
    return scan.reader.kind == "line" and time.time() - modified > _IDLE_LOG_SECONDS


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def files_under(roots: list[Root], scan: Scan, changes: Changes) -> list[Found]:
    if scan.reader.kind == "git":
        return walk.repositories(scan.caller, roots, changes.watched)
    walked = Walk(roots, scan.reader)
    room = _WATCHED_DOCUMENTS if scan.reader.kind == "file" else _WATCHED_LOGS
    newest = sorted(walked.files, key=lambda file: -file.modified)[:room]
    changes.watched = walked.folders | {file.path: file.stamp for file in newest}
    if len(newest) < len(walked.files):
        changes.watch_seconds = _PARTIAL_WATCH_SECONDS
    if not scan.reader.reads_database:
        return walked.files
    files = []
    for file in walked.files:
        log = f"{os.path.realpath(file.path)}-wal"
        both = {path: stamps.settled(path) for path in (file.path, log)}
        changes.watched |= both
        files.append(file._replace(stamp=hash(tuple(both.values()))))
    return files


def _moved(depends_on: dict[str, int]) -> bool:
    """Whether a side file changed. One that was cleaned up holds nothing new."""
    return any(
        stamps.of_path(path) not in (was, stamps.MISSING) for path, was in depends_on.items()
    )
