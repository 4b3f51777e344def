"""Paths, as plain strings: importing pathlib costs each query 5 ms."""

import os

PACKAGE_DIR = os.path.dirname(__file__)


def bundled_path(*names: str) -> str:
    """A file shipped with recall: inside the package once built, beside it in a checkout."""
    built = os.path.join(PACKAGE_DIR, "bundled")
    return os.path.join(built if os.path.isdir(built) else os.path.dirname(PACKAGE_DIR), *names)


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open` that creates files only their owner can read."""
    return os.open(path, flags, 0o600)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def lineage(path: str) -> list[str]:
    """The folders above a path, outermost first, and then itself."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) or "/" for depth in range(1, len(parts) + 1)]
