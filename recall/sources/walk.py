"""Finding a reader's files, and noting all whose change could alter that list."""

import os
import re
import stat
import time
from fnmatch import fnmatchcase, translate
from typing import NamedTuple

from recall.sources import stamps
from recall.sources.locations import Root

_SKIPPED_FOLDERS = {".git", "node_modules", "vendor"}
# File times tick coarsely: a folder changed this recently could change again unnoticed.
_UNSETTLED_NS = 20_000_000


class Found(NamedTuple):
    path: str
    home: str
    stamp: int
    size: int
    modified: float


class Walk:
    """Follows links, and visits each file and folder once however many names it has."""

    def __init__(self, roots: list[Root], globs: list[str]) -> None:
        self.files: list[Found] = []
        self.folders: dict[str, int] = {}  # stamps, of missing roots too
        self._is_wanted = re.compile("|".join(map(translate, globs))).match
        self._visited: set[tuple[int, int]] = set()
        for root in roots:
            for path in self._expand(root.pattern):
                if self._note_folder(path):
                    self._visit(path, root.home)
        self.files.sort()

    def _expand(self, pattern: str) -> list[str]:
        paths = [""]
        for part in pattern.strip("/").split("/"):
            if re.search(r"[*?[]", part):
                paths = [
                    f"{folder}/{name}"
                    for folder in paths
                    for name in self._names(folder or "/")
                    if fnmatchcase(name, part)
                ]
            else:
                paths = [f"{folder}/{part}" for folder in paths]
        return paths

    def _names(self, folder: str) -> list[str]:
        self._note_folder(folder)
        try:
            return sorted(os.listdir(folder))
        except OSError:
            return []

    def _note_folder(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except OSError:
            self.folders[path] = stamps.MISSING
            return False
        is_settled = abs(time.time_ns() - status.st_ctime_ns) > _UNSETTLED_NS
        self.folders[path] = stamps.of_status(status) if is_settled else stamps.MISSING
        return True

    def _visit(self, root: str, home: str) -> None:
        pending = [root]
        while pending:
            path = pending.pop()
            try:
                status = os.stat(path)
            except OSError:
                continue  # a dangling link, or deleted this moment
            if (status.st_dev, status.st_ino) in self._visited:
                continue
            self._visited.add((status.st_dev, status.st_ino))
            is_file = stat.S_ISREG(status.st_mode)
            if stat.S_ISDIR(status.st_mode):
                self._note_folder(path)
                try:
                    pending += sorted(self._entries(path), reverse=True)
                except OSError:
                    is_file = True  # so that reading it fails, and is reported like any file
            if is_file:
                stamp = stamps.of_status(status)
                self.files.append(Found(path, home, stamp, status.st_size, status.st_mtime))

    def _entries(self, folder: str) -> list[str]:
        with os.scandir(folder) as entries:
            return [
                entry.path
                for entry in entries
                if self._is_wanted(entry.name)
                or (entry.name not in _SKIPPED_FOLDERS and _is_folder(entry))
            ]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False  # a loop of links
