"""Life as the single executable, whose launcher unpacks each build into a folder of a cache."""

import fcntl
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder

_DRAFT_PREFIX = ".recall-draft."
_ABANDONED_SECONDS = 600
_LAUNCHER_HEAD_BYTES = 1024


def settle_in() -> None:
    folder = os.path.dirname(sys.executable)
    _clean_environment()
    _hold(folder)
    sys.meta_path.append(_Restorer)
    cache, own = os.path.split(folder)
    with suppress(OSError):
        others = [name for name in os.listdir(cache) if name != own]
        # The workers of an MCP server from before an upgrade have no say.
        if others and _unpacks_to(getattr(sys, "recall_launcher", ""), folder):
            for name in others:
                with suppress(OSError):  # in use, read-only, or being removed by another process
                    _remove_if_unwanted(cache, name)


def restore() -> bool:
    """Unpack again if the cache was cleared under this process. Returns whether it was."""
    folder = os.path.dirname(sys.executable)
    launcher = getattr(sys, "recall_launcher", "")
    if os.path.exists(sys.executable) or not _unpacks_to(launcher, folder):
        return False
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    variables = {**os.environ, "RECALL_CACHE": os.path.dirname(folder)}
    os.waitpid(os.posix_spawn(launcher, [launcher, "--version"], variables, file_actions=quiet), 0)
    _hold(folder)
    return True


class _Restorer:
    """Asked last for a module, so only about those that are missing."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if not restore():
            return None
        sys.path_importer_cache.clear()
        return PathFinder.find_spec(name, path)


def _clean_environment() -> None:
    """Undo PyInstaller's changes, which this process has no more need of and no other may see."""
    for name in [name for name in os.environ if name.startswith("_PYI_")]:
        del os.environ[name]
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if "LD_LIBRARY_PATH_ORIG" in os.environ:
            os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG")
    if launcher := os.environ.pop("RECALL_LAUNCHER", None):  # set by packaging/launcher.sh
        sys.recall_launcher = os.path.abspath(launcher)  # type: ignore[attr-defined]


def _hold(folder: str) -> None:
    """Keep other builds from removing the folder for as long as this process lives."""
    with suppress(OSError):  # where locks do not work, nothing is removed either
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)


def _unpacks_to(launcher: str, folder: str) -> bool:
    try:
        with open(launcher, "rb") as file:
            head = file.read(_LAUNCHER_HEAD_BYTES)
    except FileNotFoundError:
        return False
    return os.fsencode(f"\nbuild={os.path.basename(folder)}\n") in head


def _remove_if_unwanted(cache: str, name: str) -> None:
    """A build is wanted while it runs or its launcher is there: two may be installed at once."""
    folder = os.path.join(cache, name)
    if name.startswith(_DRAFT_PREFIX):
        if time.time() - os.stat(folder).st_mtime > _ABANDONED_SECONDS:
            _remove(folder)
    elif name.startswith("recall-"):
        with open(os.path.join(folder, "launcher"), "rb") as note:
            if _unpacks_to(os.fsdecode(note.read()), folder):
                return
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Renamed first, so that a kill cannot leave half a build under a whole one's name.
            os.rename(folder, draft := os.path.join(cache, _DRAFT_PREFIX + name))
            _remove(draft)
        finally:
            os.close(descriptor)


def _remove(folder: str) -> None:
    import shutil

    shutil.rmtree(folder)
