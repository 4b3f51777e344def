"""recall.log: what went wrong where nobody was watching. It never holds transcript text."""

import os
from contextlib import suppress

from recall import times
from recall.caller import Caller
from recall.paths import open_private

_MAX_BYTES = 1 << 20


def note(caller: Caller, message: str) -> None:
    path = caller.data_path("recall.log")
    with suppress(OSError):
        is_full = os.path.exists(path) and os.path.getsize(path) > _MAX_BYTES
        with open(path, "w" if is_full else "a", errors="replace", opener=open_private) as file:
            file.write(f"{times.iso(times.local(caller, times.now()))} [{os.getpid()}] {message}\n")


def note_crash(caller: Caller, error: BaseException) -> None:
    """Record where an error arose, without its message, which may quote history."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    places = " < ".join(f"{os.path.basename(f.filename)}:{f.lineno}" for f in reversed(frames))
    note(caller, f"{type(error).__name__} at {places}")
