"""Where recall keeps things. Paths are plain strings: importing pathlib costs each query 5 ms."""

import os

PACKAGE_DIR = os.path.dirname(os.path.abspath(__file__))


def _chosen_home() -> str | None:
    home = os.environ.get("RECALL_HOME")
    return os.path.abspath(os.path.expanduser(home)) if home else None


def config_path(*names: str) -> str:
    """A place for what the user writes."""
    return os.path.join(_chosen_home() or os.path.expanduser("~/.recall"), *names)


def data_path(*names: str) -> str:
    """A place for what recall stores.

    XDG_DATA_HOME is not consulted: MCP clients strip it, which would split the store in two.
    """
    return os.path.join(_chosen_home() or os.path.expanduser("~/.local/share/recall"), *names)


def bundled_path(*names: str) -> str:
    """A file shipped with recall: inside the package once built, beside it in a checkout."""
    built = os.path.join(PACKAGE_DIR, "bundled")
    return os.path.join(built if os.path.isdir(built) else os.path.dirname(PACKAGE_DIR), *names)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates files only their owner can read."""
    return os.open(path, flags, 0o600)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def abbreviate(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path[len(home) :] if home != "/" and is_within(path, home) else path
