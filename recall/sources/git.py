"""Git repositories as units, and their commits. Plugins cannot run git, so recall does."""

import os
from collections.abc import Iterator
from typing import IO, Any

from recall.errors import PluginError
from recall.processes import external_environment
from recall.projects import find_repository
from recall.sources import stamps
from recall.sources.locations import Root
from recall.sources.walk import Found, first_missing

# A repository's own settings must neither run a program nor reach a network.
_GIT = ("git", "--no-optional-locks", "-c", "protocol.allow=never", "-c", "core.fsmonitor=false")
_LOG = (
    "log", "--stdin", "--ignore-missing", "-z", "--name-only", "--no-renames", "--root",
    "--no-show-signature", "--no-ext-diff", "--no-notes", "--no-color", "--encoding=UTF-8",
    "--format=%x00%H%x00%an%x00%at%x00%B",
)  # fmt: skip
_FOLDERS_DOWN = 2


def repositories(roots: list[Root], watched: dict[str, int]) -> list[Found]:
    """The repository around each root or, in a folder that the user added, those below it."""
    found: dict[str, Found] = {}
    for root in roots:
        around = find_repository(root.home)
        depth = 0 if root.is_in_project else _FOLDERS_DOWN
        for folder in [around] if around else _below(root.home, depth, watched):
            if folder not in found:
                marks = {path: stamps.settled(path) for path in _ref_paths(_git_dir(folder))}
                watched |= marks
                found[folder] = Found(folder, folder, hash(tuple(marks.values())), 0, 0)
    return list(found.values())


def _below(folder: str, depth: int, watched: dict[str, int]) -> Iterator[str]:
    if os.path.exists(f"{_git_dir(folder)}/HEAD") and os.path.isdir(f"{_git_dir(folder)}/objects"):
        yield folder
    elif depth and os.path.isdir(folder) and os.access(folder, os.R_OK):
        watched[folder] = stamps.of_path(folder)
        for name in sorted(os.listdir(folder)):
            if not name.startswith(".") and os.path.isdir(f"{folder}/{name}"):
                yield from _below(f"{folder}/{name}", depth - 1, watched)
    else:
        marker = first_missing(f"{folder}/.git")
        watched[marker] = stamps.of_path(marker)


def _git_dir(folder: str) -> str:
    marker = f"{folder}/.git"
    if os.path.isfile(marker):  # a submodule
        with open(marker, errors="replace") as file:
            return os.path.join(folder, file.readline(4096).removeprefix("gitdir:").strip())
    return marker if os.path.isdir(marker) else folder


def _ref_paths(git_dir: str) -> list[str]:
    """Git moves a branch by renaming a file, which shows in the folder's time."""
    folders = [folder for folder, _, _ in os.walk(f"{git_dir}/refs/heads")]
    return [f"{git_dir}/{name}" for name in ("HEAD", "packed-refs", "reftable")] + sorted(folders)


def tips(repository: str) -> list[str]:
    """The commits at which the branches and HEAD stand."""
    listing = ("rev-list", "--no-walk", "--ignore-missing", "--branches", "HEAD", "--")
    return b"".join(_run(repository, listing, "")).decode().split()


def commits(repository: str, wanted: list[str], known: list[str]) -> Iterator[dict[str, Any]]:
    """The commits that `wanted` leads to and `known` does not, newest first."""
    if not wanted:
        return
    request = "".join(f"{name}\n" for name in wanted + [f"^{name}" for name in known])
    fields: list[bytes] = []
    for field in _run(repository, _LOG, request):
        if field or 0 < len(fields) < 4:
            fields.append(field)
        elif fields:
            yield _commit(fields)
            fields = []
    if fields:
        yield _commit(fields)


def _commit(fields: list[bytes]) -> dict[str, Any]:
    name, author, seconds, message, *paths = fields
    return {
        "id": name,
        "author": author,
        "time": int(seconds) * 1000 if seconds.isdigit() and len(seconds) < 12 else 0,
        "message": message.strip(),
        "paths": [path.removeprefix(b"\n") for path in paths],
    }


def _run(repository: str, arguments: tuple[str, ...], given: str) -> Iterator[bytes]:
    """Git's output, split at NULs."""
    import subprocess

    # A hook that git itself started has GIT_DIR and the like set for another repository.
    environment = {k: v for k, v in external_environment().items() if not k.startswith("GIT_")}
    environment |= {"GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            [*_GIT, "-C", repository, *arguments], stdin=pipe, stdout=pipe, stderr=pipe,
            env=environment,
        )  # fmt: skip
    except FileNotFoundError as error:
        raise PluginError("git is not installed, or not on the PATH") from error
    with process:
        assert process.stdin and process.stdout and process.stderr
        with process.stdin:
            process.stdin.write(given.encode())
        yield from _split(process.stdout)
        complaint = process.stderr.read().decode(errors="replace").strip()
    if process.returncode:
        raise PluginError(f"git failed: {complaint.partition(chr(10))[0]}")


def _split(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := stream.read(1 << 16):
        *fields, rest = (rest + chunk).split(b"\0")
        yield from fields
    yield rest
