"""Why the last automatic run failed, kept for `recall doctor` until a run ends well."""

import os
from contextlib import suppress

from recall import times
from recall.insights import files
from recall.paths import data_path

_NAME = "synthesis.failed"


def note(cause: str) -> None:
    """The cause must quote no history."""
    with suppress(OSError):
        files.write(data_path(_NAME), f"{times.short(times.now())}: {cause}")


def read() -> str:
    return files.read(data_path(_NAME))


def clear() -> None:
    with suppress(FileNotFoundError):
        os.remove(data_path(_NAME))
