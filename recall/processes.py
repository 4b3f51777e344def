"""Starting recall itself, and other programs, from source or from the single executable."""

import os
import sys


def own_command(*arguments: str) -> list[str]:
    """A command that runs this very version of recall."""
    if getattr(sys, "frozen", False):
        return [sys.executable, *arguments]
    # -P: a project with a folder named `recall` must not take the package's place.
    return [sys.executable, "-P", "-m", "recall", *arguments]


def launcher_command(*arguments: str) -> list[str]:
    """A command that runs recall after upgrades too, for hooks and MCP entries."""
    script = os.path.abspath(sys.argv[0])
    if os.path.basename(script) == "recall" and os.access(script, os.X_OK):
        return [script, *arguments]
    return own_command(*arguments)


def external_environment() -> dict[str, str]:
    """The environment for a program that is not recall."""
    return dict(os.environ)


def start_detached(*arguments: str) -> None:
    """Run recall in a session of its own, so that it outlives the caller and holds no pipe."""
    command = own_command(*arguments)
    null = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    os.posix_spawn(command[0], command, os.environ, file_actions=null, setsid=True)


def core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
