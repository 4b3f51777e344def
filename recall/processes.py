"""Starting recall itself, from source or from the single executable."""

import os
import sys
from typing import TYPE_CHECKING

from recall.caller import Caller
from recall.paths import PACKAGE_DIR

if TYPE_CHECKING:
    from subprocess import Popen


def _own_command(*arguments: str) -> list[str]:
    """A command that runs this very version of recall."""
    if getattr(sys, "frozen", False):
        from recall import unpacked

        unpacked.restore()
        return [sys.executable, *arguments]
    # -P: a project with a folder named `recall` must not take the package's place.
    return [sys.executable, "-P", "-m", "recall", *arguments]


def launcher_command(*arguments: str) -> list[str]:
    """A command that runs recall after upgrades too, for hooks and MCP entries."""
    if launcher := _launcher():
        return [launcher, *arguments]
    script = os.path.abspath(sys.argv[0])  # noqa: TID251
    if os.path.basename(script) == "recall" and os.access(script, os.X_OK):
        return [script, *arguments]
    return _own_command(*arguments)


def program_file() -> str:
    """A file that changes when recall is upgraded or removed."""
    return _launcher() or os.path.join(PACKAGE_DIR, "__init__.py")


def _launcher() -> str | None:
    """The single executable, by the name that it was started under."""
    return getattr(sys, "recall_launcher", None)


def start(
    caller: Caller,
    *arguments: str,
    is_worker: bool = False,
    is_this_version: bool = False,
    shows_errors: bool = False,
) -> "Popen[bytes]":
    """Run recall for the caller. All but a worker outlive it, and hold no pipe."""
    # Not os.posix_spawn: conda's and uv's Pythons are built without its `setsid`.
    from subprocess import DEVNULL, PIPE, Popen

    launcher = _launcher()
    # After an upgrade the launcher starts the new version.
    is_launched = launcher and os.access(launcher, os.X_OK) and not (is_worker or is_this_version)
    return Popen(
        launcher_command(*arguments) if is_launched else _own_command(*arguments),
        stdin=PIPE if is_worker else DEVNULL,
        stdout=PIPE if is_worker else DEVNULL,
        stderr=None if shows_errors else DEVNULL,
        cwd=caller.folder if os.access(caller.folder or "", os.X_OK) else None,
        env=caller.environment | ({"RECALL_LAUNCHER": launcher} if launcher else {}),
        start_new_session=not is_worker,
    )


def core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
