"""`.recallignore`: gitignore syntax over the paths of projects and files, and what names them."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from recall.caller import Caller
from recall.errors import RecallError
from recall.paths import is_within
from recall.privacy.typed_paths import as_stored
from recall.records import TOOL_TYPES

_NAME = ".recallignore"
_LARGEST_FILE = 1 << 20
_ANY_NAME = "\1"  # stands for whatever a folder holds; only a wildcard matches it
_FILE_TOOLS = r"(?i)grep|glob|search|find|read|list|view|file|(?:\b|_)(?:rg|ls|cat)$"
_PATH_ARGUMENT = r"(?im)^\S*(?:path|file|dir|folder)\w*: (.+)"
_MATCHED_LINE = r"(?m)^([^\s:]*[./][^\s:]*):"  # as grep names the file of each


class _Pattern(NamedTuple):
    paths: re.Pattern[str]
    slugs: re.Pattern[str]  # the same paths, with a dash for all but letters and digits
    ignores: bool


def usual_files(caller: Caller) -> list[str]:
    return [caller.absolute(f"~/{_NAME}"), *caller.privacy_paths(_NAME)]


class IgnoreRules:
    """Those of the usual files, and of any that lies in a project or above it.

    Letter case does not count, as on macOS.
    """

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self.files_met: set[str] = set()  # in projects, and covering something
        self._usual = [one for path in usual_files(caller) for one in self._patterns_of(path)]
        self._around = cache(self._find_around)
        self._covers = lru_cache(maxsize=4096)(self._decide)

    def apply_in(self, folder: str | None) -> bool:
        return bool(self._usual or (folder and self._around(folder)))

    def covers_project(self, *folders: str | None) -> bool:
        """A project is covered when all that it holds is, as by `work/secret/*`."""
        return any(self._covers(f"{f.rstrip('/')}/{_ANY_NAME}", None) for f in folders if f)

    def covers_file(self, path: str, project: str | None = None) -> bool:
        return self._covers(path, project)

    def covers_session(self, path: str, project: str | None, repository: str | None) -> bool:
        """For a session read from `path`. Agents name a project's folder of notes after it."""
        if self.covers_project(project, repository) or self.covers_file(path, project):
            return True
        slugs = [] if project else re.findall(r"/(-[^/]+)(?=/)|/projects/([^/]+)/", path)
        for slug in (f"-{_slug(''.join(names)).strip('-')}-" for names in slugs):
            if next((p.ignores for p in reversed(self._usual) if p.slugs.search(slug)), False):
                return True
        return False

    def covers_tool(
        self, event_type: str, tool: str | None, is_shell: bool, text: str, folder: str | None
    ) -> bool:
        """Whether a command or search names an ignored file, or its output shows lines of one."""
        if event_type not in TOOL_TYPES or not (
            self.apply_in(folder) and (is_shell or re.search(_FILE_TOOLS, tool or ""))
        ):
            return False
        from recall.shell import operands

        names: Iterable[str]
        if event_type == "tool_result":
            names = re.findall(_MATCHED_LINE, text)
        elif is_shell:
            names = operands.paths_named(text)
        else:
            names = re.findall(operands.PATH_LIKE, text) + re.findall(_PATH_ARGUMENT, text)
        for name in set(names):
            name = self._caller.expand_home(re.sub(r"^\$\{?HOME\}?(?=/)", "~", name))
            for typed in {name, name.replace("*", "")} - {""}:
                path = os.path.normpath(os.path.join(folder or "/", typed))
                if self.covers_file(path, folder) or self._covers(f"{path}/{_ANY_NAME}", folder):
                    return True
        return False

    def _decide(self, path: str, project: str | None) -> bool:
        """`/secrets` may start at the root of the disk, or of the project."""
        for folder, patterns in self._around(os.path.dirname(path)):
            if _last_match(patterns, {path[len(folder) :]}):
                self.files_met.add(os.path.join(folder, _NAME))
                return True
        if not self._usual:
            return False
        spellings = {path, os.path.realpath(path)} if _is_local(path) else {path}
        if project and is_within(path, project):
            spellings.add(path[len(project) :])
        return _last_match(self._usual, spellings)

    def _find_around(self, folder: str) -> list[tuple[str, list[_Pattern]]]:
        if not _is_local(folder):
            return []
        above = self._around(os.path.dirname(folder)) if folder != os.path.dirname(folder) else []
        path = os.path.join(folder, _NAME)
        is_own = os.path.lexists(path) and path not in usual_files(self._caller)
        return [*above, (folder.rstrip("/"), self._patterns_of(path))] if is_own else above

    def _patterns_of(self, path: str) -> list[_Pattern]:
        patterns = []
        for number, line in enumerate(lines_of(path), 1):
            try:
                patterns += [_compile(body, line[0] != "!") for body in self._readings(line)]
            except (ValueError, re.error) as error:
                raise RecallError(
                    f"line {number} of {path} is not a valid pattern ({error}). Fix it; "
                    "nothing new is stored until then."
                ) from error
        return patterns

    def _readings(self, line: str) -> Iterator[str]:
        """As gitignore reads it, and as people mean a comment after it or quotes around it."""
        if not line or line.startswith("#"):
            return
        typed = line.removeprefix("!")
        uncommented = re.sub(r"\s+#.*", "", typed)
        unquoted = re.sub(r"""(["'`])(.+?)\1|“(.+?)”""", r"\2\3", uncommented)
        for body in {typed, uncommented, unquoted}:
            start, slash, rest = re.sub(r"^\$(?:HOME|\{HOME\})(?=/|$)", "~", body).partition("/")
            if start == ".." or (slash and re.fullmatch(r"\$\{?\w+\}?", start)):
                raise ValueError(f"it starts with {start}; write the whole path")
            if start.startswith("~"):
                start = _escaped(self._caller.expand_home(start))
            body = (start + slash + rest).removeprefix("./")
            ending = "/" if body.endswith("/") else ""
            is_rooted = body.startswith("/")
            for spelling in (
                {body, os.path.realpath(body) + ending} if is_rooted else {f"**/{body}"}
            ):
                masked = as_stored(self._caller, spelling).replace("[REDACTED:", "\\[REDACTED:")
                yield from {spelling, masked}


@lru_cache(maxsize=4096)
def _compile(body: str, ignores: bool) -> _Pattern:
    from pathspec import GitIgnoreSpec

    paths = GitIgnoreSpec.from_lines([_folded(body)]).patterns[0].regex
    if paths is None:
        raise ValueError("it can match nothing")
    pieces = body.removeprefix("**/").replace("\\", "").strip("/").split("*")
    slugs = "-" + ".*".join(map(_slug, pieces)) + ("" if body.endswith("*") else "-")
    return _Pattern(paths, re.compile(f"^{slugs}" if body.startswith("/") else slugs), ignores)


def _last_match(patterns: list[_Pattern], spellings: set[str]) -> bool:
    folded = [_folded(spelling).lstrip("/") for spelling in spellings]
    return next((p.ignores for p in reversed(patterns) if any(map(p.paths.search, folded))), False)


def _slug(path: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", _folded(path))


def _escaped(path: str) -> str:
    return re.sub(r"[*?\[]", r"\\\g<0>", path)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()


def _is_local(path: str) -> bool:
    return "\0" not in path and os.path.isabs(path)


def lines_of(path: str) -> list[str]:
    """Empty if there is no such file. One that cannot be read must not let everything in."""
    if not os.path.lexists(path):
        if os.path.islink(folder := os.path.dirname(path)) and not os.path.exists(folder):
            raise RecallError(
                f"{folder} is a link to nothing. Fix it; nothing is stored until then."
            )
        return []
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:
            raise ValueError("it is a link to nothing, or no plain file of at most 1 MB")
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if "\0" in text:
            raise ValueError("it holds zero bytes")
    except (OSError, ValueError) as error:
        raise RecallError(
            f"cannot read {path}: {error}. Save it as text in UTF-8; "
            "nothing new is stored until then."
        ) from error
    return [line.strip() for line in text.split("\n")]
