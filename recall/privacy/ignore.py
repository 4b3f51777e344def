"""`.recallignore`: gitignore syntax over the paths of projects and files, and what names them."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from glob import iglob
from itertools import islice
from typing import NamedTuple

from recall.caller import Caller
from recall.errors import RecallError
from recall.paths import is_within
from recall.privacy.typed_paths import as_stored
from recall.projects import composed
from recall.records import TOOL_TYPES

_NAME = ".recallignore"
_MET = "ignore-files.json"
_LARGEST_FILE = 1 << 20
_ANY_NAME = "\1"  # stands for whatever a folder holds; only a wildcard matches it
_FILE_TOOLS = r"(?i)grep|glob|search|find|read|list|view|file|(?:\b|_)(?:rg|ls|cat|exec)$"
_PATH_ARGUMENT = r"(?im)^\S*(?:path|file|dir|folder)\w*: (.+)"
_PATCHED = r'\*\*\* (?:\w+ File|Move to): ([^\n\\"]+)'
# How grep, `rg --heading`, `head` and `git diff` name the file whose lines follow.
_SHOWN = (
    r"(?m)^(?:([^\s:]*[./][^\s:]*)(?::|\n\d+[:-])|==> (.+) <==$"
    r'|diff --git "?\w/(.+?)"? "?\w/(.+?)"?$)'
)
_MOST_GLOBBED = 1_000


class _Pattern(NamedTuple):
    paths: re.Pattern[str]
    slugs: re.Pattern[str]  # the same paths, with a dash for all but letters and digits
    ignores: bool


def usual_files(caller: Caller) -> list[str]:
    return [caller.absolute(f"~/{_NAME}"), *caller.privacy_paths(_NAME)]


def remembered(caller: Caller) -> dict[str, list[str]]:
    """The projects' own files that have kept something out, with their lines.

    Their rules outlive a project that is deleted, renamed or unmounted, as its transcripts do.
    """
    last: dict[str, list[str]] = json.loads("".join(lines_of(caller.data_path(_MET))) or "{}")
    return {
        path: lines_of(path) if os.path.isdir(os.path.dirname(path)) else lines
        for path, lines in last.items()
    }


def remember(caller: Caller, paths: Iterable[str] = ()) -> None:
    """Add these files, and bring the others' lines up to date."""
    from recall import atomic

    met = {path: lines_of(path) for path in paths} | remembered(caller)
    atomic.write(caller.data_path(_MET), json.dumps(met, sort_keys=True).encode())


class IgnoreRules:
    """Those of the usual files, and of any that lies in a project or above it.

    Letter case does not count, as on macOS.
    """

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self.files_met: set[str] = set()  # in projects, and covering something
        self._remembered = remembered(caller)
        self._usual = [one for path in usual_files(caller) for one in self._patterns_of(path)]
        self._around = cache(self._find_around)
        self._covers = lru_cache(maxsize=4096)(self._decide)
        self._covers_folder = cache(lambda f: self._covers(f"{f.rstrip('/')}/{_ANY_NAME}", None))

    def apply_in(self, folder: str | None) -> bool:
        return bool(self._usual or (folder and self._around(folder)))

    def covers_project(self, *folders: str | None) -> bool:
        """A project is covered when all that it holds is, as by `work/secret/*`."""
        return any(map(self._covers_folder, filter(None, folders)))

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
        """Whether a command, patch or search names an ignored file, or shows lines of one."""
        if event_type not in TOOL_TYPES or not self.apply_in(folder):
            return False
        from recall.shell import operands

        names = re.findall(_PATCHED, text) if event_type == "tool_call" else []
        if tool == "apply_patch":
            names += re.findall(r"(?m)^/.+", text)
        if is_shell or re.search(_FILE_TOOLS, tool or ""):
            if event_type == "tool_result":
                names += [name for found in re.findall(_SHOWN, text) for name in found if name]
            elif is_shell:
                names += operands.paths_named(text)
            else:
                names += re.findall(operands.PATH_LIKE, text.replace("\\", " "))
                names += re.findall(_PATH_ARGUMENT, text)
        return any(self._covers_name(name, folder, is_shell) for name in set(names))

    def _covers_name(self, name: str, folder: str | None, is_shell: bool) -> bool:
        name = self._caller.expand_home(re.sub(r"^\$\{?HOME\}?(?=/)", "~", name))
        names, base = {name, name.replace("*", "")} - {""}, folder or "/"
        if is_shell and re.search(r"[*?]", name) and name.count("*") < 4 and _is_local(base + name):
            names.update(islice(iglob(name, root_dir=base), _MOST_GLOBBED))
        for typed in names:
            path = os.path.normpath(os.path.join(base, typed))
            # The word in `gh secrets list` is no folder, unless there is one.
            may_be_folder = not (is_shell and typed.isalpha()) or os.path.isdir(path)
            if self.covers_file(path, folder) or (
                may_be_folder and self._covers(f"{path}/{_ANY_NAME}", folder)
            ):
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
        is_there = path in self._remembered or os.path.lexists(path)
        is_own = is_there and path not in usual_files(self._caller)
        return [*above, (folder.rstrip("/"), self._patterns_of(path))] if is_own else above

    def _patterns_of(self, path: str) -> list[_Pattern]:
        patterns = []
        for number, line in enumerate(self._remembered.get(path) or lines_of(path), 1):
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
    return composed(path).lower()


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
