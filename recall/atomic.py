"""Writing a file whole or not at all."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Gives an empty, private file to fill, which then takes the place of `path`."""
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".recall-")
    try:
        yield draft
        os.fsync(descriptor)
        if hasattr(fcntl, "F_FULLFSYNC"):  # macOS, whose fsync stops at the drive's cache
            with suppress(OSError):  # not every file system has it
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        os.replace(draft, path)
    finally:
        os.close(descriptor)
        with suppress(FileNotFoundError):
            os.remove(draft)


def write(path: str, data: bytes, mode: int | None = None) -> None:
    """Without `mode`, a file keeps its permissions and a new one is private. Its owner stays."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if mode is None:
        mode = os.stat(path).st_mode & 0o7777 if os.path.exists(path) else 0o600
    with replacing(path) as draft, open(draft, "wb") as file:
        file.write(data)
        with suppress(OSError):  # it is new, or only root could
            old = os.stat(path)
            os.fchown(file.fileno(), old.st_uid, old.st_gid)
        os.fchmod(file.fileno(), mode)
