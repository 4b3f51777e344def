"""Starting recall itself, and other programs, from source or from the single executable."""

import os
import sys

from recall.paths import PACKAGE_DIR

LAUNCHER_VARIABLE = "RECALL_LAUNCHER"  # set by packaging/launcher.sh


def own_command(*arguments: str) -> list[str]:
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
    script = os.path.abspath(sys.argv[0])
    if os.path.basename(script) == "recall" and os.access(script, os.X_OK):
        return [script, *arguments]
    return own_command(*arguments)


def program_file() -> str:
    """A file that changes when recall is upgraded or removed."""
    return _launcher() or os.path.join(PACKAGE_DIR, "__init__.py")


def _launcher() -> str | None:
    """The single executable, by the name that it was started under."""
    return os.environ.get(LAUNCHER_VARIABLE) if getattr(sys, "frozen", False) else None


def external_environment() -> dict[str, str]:
    """The environment for a program that is not recall."""
    return {name: value for name, value in os.environ.items() if name != LAUNCHER_VARIABLE}


def start_detached(*arguments: str) -> None:
    """Run recall in a session of its own, so that it outlives the caller and holds no pipe."""
    # Not os.posix_spawn: conda's and uv's Pythons are built without its `setsid`.
    from subprocess import DEVNULL, Popen

    launcher = _launcher()  # after an upgrade, it starts the new version
    is_installed = launcher and os.access(launcher, os.X_OK)
    command = launcher_command(*arguments) if is_installed else own_command(*arguments)
    Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
