"""What counts as one project: a repository with its subfolders and worktrees."""

import os
from collections.abc import Iterable

from recall.paths import is_within


def find_repository(folder: str) -> str | None:
    """The main checkout of the git repository that holds this folder."""
    home = os.path.expanduser("~")
    # A dotfiles repository in the home folder does not make one project of everything.
    while os.path.isabs(folder) and folder not in ("/", home):
        marker = os.path.join(folder, ".git")
        if os.path.isdir(marker):
            return folder
        if os.path.isfile(marker):
            return _main_checkout(marker) or folder
        folder = os.path.dirname(os.path.normpath(folder))
    return None


def _main_checkout(marker: str) -> str | None:
    try:
        with open(marker, errors="replace") as file:
            git_dir = file.readline(4096).removeprefix("gitdir:").strip()
    except OSError:
        return None
    git_dir = os.path.normpath(os.path.join(os.path.dirname(marker), git_dir))
    common, separator, _ = git_dir.rpartition("/worktrees/")
    return common.removesuffix("/.git") if separator else None


def current_project() -> str:
    return find_repository(os.getcwd()) or os.getcwd()


def match_projects(typed: str, known: Iterable[tuple[str, str]]) -> list[str]:
    """Of the known (project, repository) pairs, the projects that a path, name or glob means."""
    pairs = list(known)
    roots = _roots(typed, {folder for pair in pairs for folder in pair})
    roots |= {
        repository for project, repository in pairs if _is_worktree_in(project, repository, roots)
    }
    return [
        project
        for project, repository in pairs
        if not roots.isdisjoint(_lineage(project) + _lineage(repository))
    ]


def _is_worktree_in(project: str, repository: str, roots: set[str]) -> bool:
    return project in roots and not is_within(project, repository)


def _lineage(folder: str) -> list[str]:
    parts = folder.split("/")
    return ["/".join(parts[:depth]) or "/" for depth in range(1, len(parts) + 1)]


def _roots(typed: str, folders: set[str]) -> set[str]:
    from fnmatch import fnmatchcase

    typed = os.path.expanduser(typed)
    is_glob = any(mark in typed for mark in "*?[")
    ancestors = {ancestor for folder in folders for ancestor in _lineage(folder)}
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
    path = os.path.abspath(typed)
    if is_glob and path not in ancestors:
        return {folder for folder in ancestors if fnmatchcase(folder, path)}
    repository = find_repository(path) if os.path.isfile(f"{path}/.git") else None
    return {path, os.path.realpath(path), repository or path}
