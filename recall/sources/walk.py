"""Finding a reader's files or repositories, and noting all whose change could alter that list."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase, translate
from typing import NamedTuple

from recall.caller import Caller
from recall.paths import is_within
from recall.projects import find_repository, git_dir
from recall.sources import stamps
from recall.sources.locations import Root
from recall.sources.manifest import Reader

_SKIPPED_FOLDERS = (".git", "node_modules", "vendor")

_FOLDERS_DOWN = 2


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
                    if (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir())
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


def repositories(caller: Caller, roots: list[Root], watched: dict[str, int]) -> list[Found]:
    """The repository around each root or, in a folder that the user added, those below it."""
    found: dict[str, Found] = {}
    for root in roots:
        around = find_repository(caller, root.home)
        depth = 0 if root.is_in_project else _FOLDERS_DOWN
        for folder in [around] if around else _below(root.home, depth, watched):
            if folder not in found:
                marks = {path: stamps.settled(path) for path in _ref_paths(git_dir(folder))}
                watched |= marks
                found[folder] = Found(folder, folder, hash(tuple(marks.values())), 0, 0)
    return list(found.values())


def _below(folder: str, depth: int, watched: dict[str, int]) -> Iterator[str]:
    if os.path.exists(f"{git_dir(folder)}/HEAD") and os.path.isdir(f"{git_dir(folder)}/objects"):
        yield folder
    elif depth and os.path.isdir(folder) and os.access(folder, os.R_OK):
        watched[folder] = stamps.of_path(folder)
        for name in sorted(os.listdir(folder)):
            if not name.startswith(".") and os.path.isdir(f"{folder}/{name}"):
                yield from _below(f"{folder}/{name}", depth - 1, watched)
    else:
        marker = first_missing(f"{folder}/.git")
        watched[marker] = stamps.of_path(marker)


def _ref_paths(place: str) -> list[str]:
    """Git moves a branch by renaming a file, which shows in the folder's time."""
    folders = [folder for folder, _, _ in os.walk(f"{place}/refs/heads")]
    files = ("HEAD", "packed-refs", "reftable", "shallow")
    return [f"{place}/{name}" for name in files] + sorted(folders)
