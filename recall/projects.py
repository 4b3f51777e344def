"""What counts as one project: a repository with its subfolders and worktrees."""

import os
from collections.abc import Iterable
from contextlib import suppress

from recall.caller import Caller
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


def match_projects(caller: Caller, typed: str, known: Iterable[tuple[str, str]]) -> list[str]:
    """Of the known (project, repository) pairs, the projects that a path, name or glob means."""
    pairs = list(known)
    roots = _roots(caller, typed, {folder for pair in pairs for folder in pair})
    roots |= {
        repository for project, repository in pairs if _is_worktree_in(project, repository, roots)
    }
    return [
        project
        for project, repository in pairs
        if not roots.isdisjoint(lineage(project) + lineage(repository))
    ]


def _is_worktree_in(project: str, repository: str, roots: set[str]) -> bool:
    return project in roots and not is_within(project, repository)


def _roots(caller: Caller, typed: str, folders: set[str]) -> set[str]:
    from fnmatch import fnmatchcase

    typed = caller.expand_home(typed)
    is_glob = any(mark in typed for mark in "*?[")
    ancestors = {ancestor for folder in folders for ancestor in lineage(folder)}
    is_path = typed.startswith(("/", "./", "../")) or typed in (".", "..")
    if not is_path:
        name = typed.rstrip("/").lower()
        depth = name.count("/") + 1
        for candidates in (folders, ancestors):
            tails = {folder: "/".join(folder.lower().split("/")[-depth:]) for folder in candidates}
            found = {
                folder
                for folder, tail in tails.items()
                if tail == name or (is_glob and fnmatchcase(tail, name))
            }
            if found:
                return found
    path = caller.absolute(typed)
    if is_glob and path not in ancestors:
        return {folder for folder in ancestors if fnmatchcase(folder, path)}
    repository = find_repository(caller, path) if os.path.isfile(f"{path}/.git") else None
    return {path, os.path.realpath(path), repository or path}
