"""Telling from a file's metadata that it has changed."""

import os

MISSING = 0


def of_status(status: os.stat_result) -> int:
    # ctime catches a rewrite that restores mtime, and a file that becomes readable.
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def of_path(path: str) -> int:
    try:
        return of_status(os.stat(path))
    except OSError:
        return MISSING
