"""Finding a reader's files, and noting all whose change could alter that list."""

import os
import re
import stat
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase, translate
from typing import NamedTuple

from recall.paths import is_within
from recall.sources import stamps
from recall.sources.locations import Root
from recall.sources.manifest import Reader

_SKIPPED_FOLDERS = (".git", "node_modules", "vendor")


class Found(NamedTuple):
    path: str
    home: str
    stamp: int
    size: int
    modified: float


class Walk:
    """Follows links, and visits each file and folder once however many names it has."""

    def __init__(self, roots: list[Root], reader: Reader) -> None:
        self.files: list[Found] = []
        self.folders: dict[str, int] = {}  # stamps, of missing roots too
        self._is_wanted = _matcher(reader.globs)
        self._is_skipped = _matcher([*_SKIPPED_FOLDERS, *reader.skipped])
        self._visited: set[tuple[int, int]] = set()
        for root in roots:
            for path in self._expand(root.pattern):
                if self._note_folder(path) and not (root.is_in_project and _escapes(path, root)):
                    self._visit(path, root.home)
        self.files.sort()

    def _expand(self, pattern: str) -> list[str]:
        if not re.search(r"[*?[]", pattern):
            return [pattern]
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
        try:
            return sorted(os.listdir(folder)) if self._note_folder(folder) else []
        except OSError:
            return []

    def _note_folder(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            self.folders[first_missing(path)] = stamps.MISSING
            return False
        is_settled = stamps.is_settled(status)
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
                if (
                    not self._is_skipped(entry.name)
                    if _is_folder(entry)
                    else self._is_wanted(entry.name)
                )
            ]


def first_missing(path: str) -> str:
    """The outermost missing folder on the way to a path. It stands for all that it would hold."""
    while not os.path.exists(parent := os.path.dirname(path)) and parent != path:
        path = parent
    return path.replace("\0", "")


def _matcher(globs: Iterable[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(translate, globs))).match


def _escapes(path: str, root: Root) -> bool:
    """A cloned repository could link its AGENTS.md to the user's keys."""
    target = os.path.realpath(path)
    is_same_kind = os.path.splitext(target)[1] == os.path.splitext(path)[1] != ""
    return not (is_same_kind or is_within(target, os.path.realpath(root.home)))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False  # a loop of links
