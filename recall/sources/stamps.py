"""Telling from a file's metadata that it has changed."""

import os
import time
from collections.abc import Sequence

MISSING = 0
# File times tick coarsely: what changed this recently could change again unnoticed.
_UNSETTLED_NS = 20_000_000

# Among what a unit depends on: it looked for its project among the known ones, in vain.
PROJECTS = "{projects}"


def of_status(status: os.stat_result) -> int:
    # ctime catches a rewrite that restores mtime, and a file that becomes readable.
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def of_path(path: str) -> int:
    try:
        status = os.stat(path)
    except OSError:
        return MISSING
    if path[-4:] == "-wal":
        # Merely opening a database as root changes its log's ctime.
        return hash((status.st_size, status.st_mtime_ns, status.st_ino))
    return of_status(status)


def settled(path: str) -> int:
    """A stamp that every later change alters, even one that keeps the size. May wait a moment."""
    try:
        age = time.time_ns() - os.stat(path).st_mtime_ns
    except OSError:
        return MISSING
    stamp = of_path(path)
    if 0 <= age < _UNSETTLED_NS:
        time.sleep((_UNSETTLED_NS - age) / 1e9)
    return stamp


def is_settled(status: os.stat_result) -> bool:
    return abs(time.time_ns() - status.st_ctime_ns) > _UNSETTLED_NS


def stamp_of_projects(projects: Sequence[str]) -> int:
    import zlib

    return zlib.crc32("\0".join(projects).encode(errors="replace"))
