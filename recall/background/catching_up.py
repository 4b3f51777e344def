"""Indexing in a process of its own, for callers that must not wait long and may end at any time."""

import subprocess
import threading
import time

from recall import locks, log
from recall.background import upkeep
from recall.errors import RecallError
from recall.ingest import freshness
from recall.processes import own_command
from recall.progress import Observer
from recall.store.database import Store

_PATIENCE_SECONDS = 3.0
_BRIEF_SECONDS = 0.2
_STALE = "this answer is from what is stored so far"


def run(thorough: bool) -> None:
    """The whole work of that process."""
    from recall.ingest import indexing

    try:
        with Store() as store:
            with locks.hold("index"):
                if thorough or not freshness.is_current(store):
                    indexing.run(store, indexing.Request(thorough=thorough), Observer())
            upkeep.hand_over(store)
    except RecallError as error:
        log.note(str(error))
        raise


class Refresher:
    """Keeps a long-lived front end's answers fresh, with at most one such process at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._patient_until = 0.0

    def refresh(self, observer: Observer) -> None:
        """Store what is new, or say that it is not all there. Waits a few seconds at most."""
        with Store() as store:
            if not store.writable:
                return freshness.refresh(store, observer)
            is_current = freshness.is_current(store)
        with self._lock:
            if self._process and self._process.poll() is not None:
                self._process = None
            if is_current:
                return None
            process = self._process = self._process or self._start()
        try:
            # An index that has outlasted one caller's patience is a long one.
            status = process.wait(max(self._patient_until - time.monotonic(), _BRIEF_SECONDS))
        except subprocess.TimeoutExpired:
            return observer.notice(f"history is still being indexed; {_STALE}. Ask again soon")
        if status:
            observer.notice(f"indexing failed, and `recall index` says why; {_STALE}")
        return None

    def _start(self) -> "subprocess.Popen[bytes]":
        self._patient_until = time.monotonic() + _PATIENCE_SECONDS
        nowhere = subprocess.DEVNULL
        return subprocess.Popen(
            own_command("_catch_up"),
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,
        )
