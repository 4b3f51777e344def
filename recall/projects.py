"""What counts as one project: a repository with its subfolders and worktrees."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from recall.caller import Caller
from recall.errors import UsageError
from recall.paths import is_within, lineage


def find_repository(caller: Caller, folder: str) -> str | None:
    """The main checkout of the git repository that holds this folder."""
    # A dotfiles repository in the home folder does not make one project of everything.
    while os.path.isabs(folder) and folder not in ("/", caller.home):
        if os.path.isdir(f"{folder}/.git"):
            return folder
        if os.path.isfile(f"{folder}/.git"):
            common, is_worktree, _ = git_dir(folder).rpartition("/worktrees/")
            return common.removesuffix("/.git") if is_worktree else folder
        folder = os.path.dirname(os.path.normpath(folder))
    return None


def git_dir(folder: str) -> str:
    """Where a checkout keeps its repository. In a worktree or submodule, `.git` only names it."""
    marker = f"{folder}/.git"
    with suppress(OSError), open(marker, errors="replace") as file:
        named = file.readline(4096).removeprefix("gitdir:").strip()
        return os.path.normpath(os.path.join(folder, named))
    return marker if os.path.isdir(marker) else folder


def current_project(caller: Caller) -> str:
    folder = caller.absolute(".")
    return find_repository(caller, folder) or folder


def composed(path: str) -> str:
    """One spelling of accents: macOS names a folder in NFD, and its agents record NFC."""
    if path.isascii():
        return path
    from unicodedata import normalize

    return normalize("NFC", path)


class Match(NamedTuple):
    """What a typed path, name or glob means. All but the keys of `projects` are `composed`."""

    roots: set[str]  # the folders that it names
    projects: dict[str, str]  # the known projects in them, each with its repository or ""
    is_path: bool  # it means the same whatever is stored


def match_projects(caller: Caller, typed: str, known: Iterable[tuple[str, str | None]]) -> Match:
    """`known` has each session's project and repository."""
    places = [
        (project, composed(project), composed(repository or project), bool(repository))
        for project, repository in known
    ]
    roots = _roots(caller, typed, {folder for place in places for folder in place[1:3]})
    roots |= {
        repository
        for _, folder, repository, _ in places
        if folder in roots and not is_within(folder, repository)  # a worktree
    }
    projects: dict[str, str] = {}
    for project, folder, repository, has_one in places:
        if not roots.isdisjoint(lineage(folder) + lineage(repository)):
            projects[project] = max(projects.get(project, ""), repository * has_one, key=len)
    typed = caller.expand_home(typed)
    return Match(roots, projects, _is_path(typed) and not _is_glob(typed))


def only_project(caller: Caller, typed: str, match: Match) -> list[str]:
    """Of the matched folders, those of the one project that was named, and of none inside it.

    The errors may go to an agent that is confined, so they name no other project.
    """
    owners = {
        project: composed(repository or find_repository(caller, project) or project)
        for project, repository in match.projects.items()
    }
    named = {
        os.path.realpath(owner)
        for project, owner in owners.items()
        if composed(project) in match.roots or any(is_within(root, owner) for root in match.roots)
    }
    advice = "Give the path of one; `recall projects` lists them."
    if len(named) > 1:
        raise UsageError(f"--repo {typed} fits {len(named)} projects. {advice}")
    # A repository may have no session yet but those of its submodules.
    if owners and not named and not any(find_repository(caller, root) for root in match.roots):
        raise UsageError(f"--repo {typed} is a folder above projects, not a project. {advice}")
    return [project for project, owner in owners.items() if os.path.realpath(owner) in named]


def _is_path(typed: str) -> bool:
    return typed.startswith(("/", "./", "../")) or typed in (".", "..")


def _is_glob(typed: str) -> bool:
    return any(mark in typed for mark in "*?[")


def _roots(caller: Caller, typed: str, folders: set[str]) -> set[str]:
    """A name or path that exists as typed is no glob."""
    from fnmatch import fnmatchcase

    typed = caller.expand_home(typed)
    ancestors = {ancestor for folder in folders for ancestor in lineage(folder)}
    if not _is_path(typed):
        name = composed(typed).rstrip("/").lower()
        depth = name.count("/") + 1
        for candidates in (folders, ancestors):
            tails = {folder: "/".join(folder.lower().split("/")[-depth:]) for folder in candidates}
            found = {folder for folder, tail in tails.items() if tail == name}
            if not found and _is_glob(typed):
                found = {folder for folder, tail in tails.items() if fnmatchcase(tail, name)}
            if found:
                return found
    path = caller.absolute(typed)
    if _is_glob(typed) and composed(path) not in ancestors and not os.path.exists(path):
        return {folder for folder in ancestors if fnmatchcase(folder, composed(path))}
    repository = find_repository(caller, path) if os.path.isfile(f"{path}/.git") else None
    return set(map(composed, (path, os.path.realpath(path), repository or path)))
