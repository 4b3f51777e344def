"""The files beside a transcript that a plugin may ask for: those its manifest declares."""

import os
import stat
import zlib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from recall.paths import is_within
from recall.sources import stamps

# Among what a unit rests on: it looked for its project among the known ones, in vain.
PROJECTS = "{projects}"
_MAX_BYTES = 64 << 20


def stamp_of_projects(projects: Sequence[str]) -> int:
    return zlib.crc32("\0".join(projects).encode(errors="replace"))


class SideFiles:
    def __init__(self, patterns: list[str], path: str, home: str) -> None:
        self.rested_on: dict[str, int] = {}  # a change in any has the unit read again
        self._patterns: list[tuple[str, list[str]]] = []
        for pattern in patterns:
            place, *names = pattern.split("/")
            folder = home if place == "{home}" else os.path.dirname(path)
            while names and names[0] == "..":
                folder = os.path.dirname(folder)
                del names[0]
            self._patterns.append((folder.rstrip("/"), names))

    def declared(self, path: Any, *, as_folder: bool = False) -> str | None:
        """The path in its plain form, if the manifest names it or, for a folder, what it holds."""
        if not isinstance(path, str) or "\0" in path:
            return None
        path = os.path.normpath(path)
        for folder, wanted in self._patterns:
            names = path[len(folder) :].split("/")[1:]
            fits = len(names) < len(wanted) if as_folder else len(names) == len(wanted)
            if fits and is_within(path, folder) and all(map(fnmatchcase, names, wanted)):
                return str(path)
        return None

    def read(self, path: Any, *, is_watched: bool) -> bytes | None:
        """The file's content; None if it is missing or not declared."""
        if not (path := self.declared(path)):
            return None
        if is_watched:
            self.rested_on[path] = stamps.of_path(path)
        try:
            # A link could lead anywhere, and a pipe would never end.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                status = os.fstat(file.fileno())
                is_regular = stat.S_ISREG(status.st_mode)
                return file.read(min(status.st_size + 1, _MAX_BYTES)) if is_regular else None
        except OSError:
            return None

    def names(self, folder: Any) -> list[bytes]:
        """The declared files and folders in a folder, sorted."""
        if not (folder := self.declared(folder, as_folder=True)):
            return []
        self.rested_on[folder] = stamps.settled(folder)
        try:
            paths = [f"{folder}/{name}" for name in sorted(os.listdir(folder))]
        except OSError:
            return []
        return [
            os.fsencode(os.path.basename(path))
            for path in paths
            if self.declared(path) or self.declared(path, as_folder=True)
        ]
