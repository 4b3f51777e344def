"""Locks between recall processes. The kernel frees them when a process dies, so none goes stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from recall.caller import Caller
from recall.errors import BusyError
from recall.paths import open_private

FOREVER = float("inf")


@contextmanager
def hold(caller: Caller, name: str, wait: float = FOREVER) -> Iterator[None]:
    """Hold the named lock, or raise BusyError after `wait` seconds."""
    descriptor = open_private(caller.data_path(f"{name}.lock"), os.O_RDWR | os.O_CREAT)
    try:
        deadline = time.monotonic() + wait
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise BusyError(f"another recall process holds the {name} lock") from None
                time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)
