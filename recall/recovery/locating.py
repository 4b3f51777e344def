"""Which recorded file a typed path means, and which project a file belongs to."""

import os
from functools import cache, cached_property
from typing import NamedTuple
from unicodedata import normalize

from recall.errors import NotFoundError
from recall.paths import is_within, lineage
from recall.privacy.typed_paths import as_stored
from recall.projects import composed, find_repository
from recall.results import InSession
from recall.shell import effects, programs
from recall.store.database import Store
from recall.store.history import file_records, sessions
from recall.store.history.scope import Scope
from recall.store.index import fulltext

_CANDIDATES_SHOWN = 20


class Located(NamedTuple):
    path: str
    aliases: tuple[str, ...] = ()  # other ways in which agents spelled the same place


def locate(store: Store, scope: Scope, typed: str) -> Located:
    """A path that names a place means that place. The end of one is looked for nearest first."""
    absolute = store.caller.absolute(typed)
    places = {_place(absolute), as_stored(store.caller, _place(absolute))}
    known = _named_like(store, scope, {absolute, *places})
    same = [path for path in known if path == typed or _place(path) in places]
    if same:
        return _spelled(same, absolute)
    if _names_a_place(typed):
        raise _unknown(store, scope, typed, known)

    suffix = composed("/" + os.path.normpath(typed))
    suffixes = (suffix.lower(), as_stored(store.caller, suffix).lower())
    endings = [path for path in known if composed(path).lower().endswith(suffixes)]
    projects = Projects(store)
    distances = {path: projects.distance(path) for path in endings}
    if not distances:
        raise _unknown(store, scope, typed, known)
    least = min(distances.values())
    nearest = [path for path in endings if distances[path] == least]
    found = [path for path in nearest if composed(path).endswith(suffix)] or nearest
    if (count := len(set(map(_place, found)))) > 1:
        raise _listing(f"{typed} could be {count} files. Give more of its path, or --repo:", found)
    if least:
        here = store.caller.abbreviate(projects.here)
        store.notice(f"no agent's file tool saw {typed} in {here}, so this is {found[0]}")
    return _spelled([path for path in known if _place(path) == _place(found[0])], found[0])


def _names_a_place(typed: str) -> bool:
    is_relative = {typed.split("/")[0], os.path.normpath(typed).split("/")[0]} & {".", ".."}
    return bool(is_relative) or typed.startswith("/") or (typed[:1] == "~" and "/" in typed)


def _named_like(store: Store, scope: Scope, spellings: set[str]) -> list[str]:
    """The recorded paths that have this file's name."""
    names = {
        "/" + normalize(form, os.path.basename(path))
        for path in spellings
        for form in ("NFC", "NFD")
    }
    known = {path for name in names for path in file_records.paths_ending(store, name, scope)}
    targets = {move.details["to"] for move in file_records.moves(store, scope)}
    endings = tuple(name.lower() for name in names)
    return sorted(known | {path for path in targets if path.lower().endswith(endings)})


def _spelled(paths: list[str], preferred: str) -> Located:
    first, *others = sorted(paths, key=lambda path: path != preferred)
    return Located(first, tuple(others))


def _place(path: str) -> str:
    """One spelling for all that lead to the same file."""
    return composed(_real(path))


def _real(path: str) -> str:
    return os.path.realpath(path) if os.path.isabs(path) and "\0" not in path else path


def _unknown(store: Store, scope: Scope, typed: str, namesakes: list[str]) -> NotFoundError:
    if command := _last_command_on(store, scope, store.caller.absolute(typed)):
        return NotFoundError(
            f"no agent's file tool saw {typed}, but a command may have written it. "
            f"`recall show {command}` prints that command."
        )
    hint = "These have that name:" if namesakes else "`recall diffs` lists changed files."
    return _listing(f"no agent has read or changed {typed} with a file tool. {hint}", namesakes)


def _last_command_on(store: Store, scope: Scope, path: str) -> str | None:
    calls = fulltext.calls_mentioning(store, os.path.basename(path))
    for run in sorted(file_records.commands(store, scope, [], calls), key=lambda run: -run.time):
        if run.is_shell and effects.effect(run.text, path, run.project) == programs.NAMES:
            place = sessions.public_place(store, run.session, run.number, run.time)
            return InSession(**place).reference
    return None


def _listing(problem: str, paths: list[str]) -> NotFoundError:
    rest = len(paths) - _CANDIDATES_SHOWN
    listed = [problem, *paths[:_CANDIDATES_SHOWN], *([f"and {rest} more"] if rest > 0 else [])]
    return NotFoundError("\n  ".join(listed))


class Projects:
    """Where files lie, as seen from the caller's folder."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._caller = store.caller
        self._stored = cache(lambda path: as_stored(store.caller, _place(path)))
        self._too_wide = ("/", _place(store.caller.home))

    @cached_property
    def here(self) -> str:
        """The checkout that the caller is in, or else the caller's folder."""
        folder = self._caller.folder or "/"
        return self._checkout(folder) or _place(folder)

    def of(self, path: str) -> str | None:
        """Its repository, or else the nearest folder above it in which someone worked."""
        if repository := find_repository(self._caller, _real(path)):
            return self._stored(repository)
        for folder in reversed(lineage(self._stored(path))):
            if folder in self._worked_in and folder not in self._too_wide:
                return self._worked_in[folder]
        is_here = self.here not in self._too_wide and self._is_inside(path)
        return self._stored(self.here) if is_here else None

    def distance(self, path: str) -> int:
        """0 in the caller's checkout, 1 in another of the same project, 2 anywhere else."""
        project, folder = self.of(path), self._caller.folder or "/"
        if project is None or project != self.of(folder):
            return 2
        return 0 if self._is_inside(path) and self._checkout(path) in (None, self.here) else 1

    def _is_inside(self, path: str) -> bool:
        return is_within(self._stored(path), self._stored(self.here))

    def _checkout(self, path: str) -> str | None:
        folders = reversed(lineage(_real(path)))
        found = next((_place(one) for one in folders if os.path.exists(f"{one}/.git")), None)
        return None if found in self._too_wide else found

    @cached_property
    def _worked_in(self) -> dict[str, str]:
        """The stored sessions' folders, which may be gone, each with its repository."""
        pairs = [
            (self._stored(a), self._stored(b)) for a, b in file_records.working_folders(self._store)
        ]
        return {repository: repository for _, repository in pairs} | dict(pairs)
