"""The files beside a transcript that a plugin may ask for: those its manifest declares."""

import os
import stat
from fnmatch import fnmatchcase

_MAX_BYTES = 64 << 20


class SideFiles:
    def __init__(self, patterns: list[str], path: str, home: str) -> None:
        self._places = {"{dir}": os.path.dirname(path), "{home}": home}
        self._patterns = patterns

    def read(self, path: str) -> bytes | None:
        """The file's content; None if it is missing or not declared."""
        path = os.path.normpath(path)
        if not any(self._allows(pattern, path) for pattern in self._patterns):
            return None
        try:
            # A link could lead anywhere, and a pipe would never end.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                is_regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
                return file.read(_MAX_BYTES) if is_regular else None
        except (OSError, ValueError):
            return None

    def _allows(self, pattern: str, path: str) -> bool:
        place, *wanted = pattern.split("/")
        folder = self._places[place]
        while wanted and wanted[0] == "..":
            folder = os.path.dirname(folder)
            del wanted[0]
        if not path.startswith(f"{folder}/"):
            return False
        names = path[len(folder) + 1 :].split("/")
        return len(names) == len(wanted) and all(map(fnmatchcase, names, wanted))
