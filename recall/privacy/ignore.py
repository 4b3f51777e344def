"""`.recallignore`: gitignore syntax over the paths of projects and files."""

import os
import re
import unicodedata
from functools import lru_cache

from recall.caller import Caller
from recall.errors import RecallError
from recall.paths import is_within


class IgnoreRules:
    """False when there are none. Letter case does not count, as on macOS."""

    def __init__(self, caller: Caller) -> None:
        self._home = caller.home
        self.path = caller.config_path(".recallignore")
        self.lines = _read(self.path)
        self._patterns = [
            pattern for number, line in self.lines.items() for pattern in self._parse(number, line)
        ]
        self._covers = lru_cache(maxsize=4096)(self._decide)

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def covers_project(self, *folders: str | None) -> bool:
        return any(self._covers(f"{folder.rstrip('/')}/", None) for folder in folders if folder)

    def covers_file(self, path: str, project: str | None = None) -> bool:
        return self._covers(path, project)

    def _decide(self, path: str, project: str | None) -> bool:
        """The last line that matches decides. `/secrets` may also start at the project."""
        spellings = {path, _resolved(path)} if _is_local(path) else {path}
        if project and is_within(path, project):
            spellings.add(path[len(project) :])
        spellings = {_folded(spelling).lstrip("/") for spelling in spellings}
        for pattern, ignores in reversed(self._patterns):
            if any(map(pattern.search, spellings)):
                return ignores
        return False

    def _parse(self, number: int, line: str) -> list[tuple[re.Pattern[str], bool]]:
        from pathspec import GitIgnoreSpec

        body = re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", "\0", line.removeprefix("!"))
        body = body.removeprefix("./").replace("\0", re.sub(r"[*?\[]", r"\\\g<0>", self._home))
        spellings = {body, _resolved(body)} if body.startswith("/") else {f"**/{body}"}
        try:
            parsed = GitIgnoreSpec.from_lines(map(_folded, spellings)).patterns
        except (ValueError, re.error) as error:
            raise RecallError(
                f"line {number} of {self.path} is not a valid pattern. Fix it; "
                "nothing new is stored until then."
            ) from error
        return [(found.regex, line[0] != "!") for found in parsed if found.regex]


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()


def _resolved(path: str) -> str:
    return os.path.realpath(path) + ("/" if path.endswith("/") else "")


def _is_local(path: str) -> bool:
    return "\0" not in path and os.path.isabs(path)


def _read(path: str) -> dict[int, str]:
    """The patterns by line number. A file that cannot be read must not let everything in."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if "\0" in text:
            raise ValueError("it holds zero bytes")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise RecallError(
            f"cannot read {path}: {error}. Save it as text in UTF-8; "
            "nothing new is stored until then."
        ) from error
    stripped = enumerate(map(str.strip, text.split("\n")), 1)
    return {number: line for number, line in stripped if line and not line.startswith("#")}
