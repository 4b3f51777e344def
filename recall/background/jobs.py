"""The background process's threads: vectors and other work that can wait, and watching."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from recall import log
from recall.api.reading import Recall
from recall.caller import Caller
from recall.embedding import models
from recall.embedding.models import Model
from recall.errors import BusyError, RecallError

_NICENESS = 15
_QOS_CLASS_UTILITY = 0x11
_THOROUGH_SECONDS = 60

_QUIET_MS = 200  # changes are gathered until there is a pause this long,
_GATHER_MS = 600  # or for this long at most
_CHECK_SECONDS = 60  # for changes that raise no event, as on a network drive
_POLL_SECONDS = 1  # where there are no events,
_POLL_SHARE = 0.02  # unless that would take more of a core than this
_MOST_FOLDERS = 4_000  # Linux has a quota for each user


@contextmanager
def logging_failures(caller: Caller) -> Iterator[None]:
    """For work that nobody watches, and that will be tried again."""
    try:
        yield
    except BusyError:
        pass
    except RecallError as error:
        log.note(caller, str(error))
    except Exception as error:
        log.note_crash(caller, error)


def catch_up(caller: Caller, *, thorough: bool) -> None:
    """The whole work of the short-lived process that hooks, MCP servers and the browser start."""
    try:
        with Recall(caller=caller) as history:
            history.admin.catch_up(thorough=thorough)
    except RecallError as error:
        log.note(caller, str(error))
        raise


def _lower_priority() -> None:
    """Of this thread alone, so that queries are still answered fast."""
    if sys.platform == "darwin":  # where niceness belongs to the whole process
        import ctypes

        ctypes.CDLL(None).pthread_set_qos_class_self_np(_QOS_CLASS_UTILITY, 0)
    else:
        os.nice(max(_NICENESS - os.nice(0), 0))


class Jobs(threading.Thread):
    def __init__(self, history: Recall) -> None:
        super().__init__(daemon=True)
        self.is_busy = False
        self._caller, self._admin = history.caller, history.admin
        self._model = models.configured(history.caller)
        self._has_work = threading.Event()
        self._has_work.set()
        self._next_thorough = time.monotonic()

    def wake(self, model: Model | None = None) -> None:
        self._model = model or self._model
        self._has_work.set()

    def run(self) -> None:
        _lower_priority()
        while self._has_work.wait():
            self.is_busy = True
            self._has_work.clear()
            for step in (self._embed, self._check_sources, self._derive):
                with logging_failures(self._caller):
                    step()
            self.is_busy = False

    def _embed(self) -> None:
        from recall.embedding import encoder

        model = self._admin.model_in_use(self._model)
        if not self._admin.has_just_failed(model):
            self._admin.embed(model, on_new_thread=_lower_priority)
            if model.is_fetched:
                encoder.load(model)  # ready for the first query

    def _derive(self) -> None:
        """Makes the first `errors` and `symbols` fast. Gives way to other work."""
        while not self._has_work.is_set() and self._admin.derive_some():
            pass

    def _check_sources(self) -> None:
        if time.monotonic() < self._next_thorough:
            return
        self._next_thorough = time.monotonic() + _THOROUGH_SECONDS
        if self._admin.catch_up(thorough=True, wait=0):
            self.wake()


class Targets(NamedTuple):
    folders: dict[str, int]  # with their inodes; each is watched without its subfolders
    paths: frozenset[str]  # a change counts if it is to one of these, or directly inside one

    def include(self, path: str) -> bool:
        return path in self.paths or path in self.folders or os.path.dirname(path) in self.paths


def targets_for(watched: list[str]) -> Targets:
    paths, last_changed = set(), dict[str, float]()
    for path in map(os.path.realpath, watched):
        # For a path that does not exist yet, the news is that its first missing part appears.
        while not os.path.exists(os.path.dirname(path)):
            path = os.path.dirname(path)
        paths.add(path)
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        changed = os.path.getmtime(path if os.path.exists(path) else folder)
        if os.access(folder, os.R_OK):  # any other would be refused
            last_changed[folder] = max(changed, last_changed.get(folder, 0))
    liveliest = sorted(last_changed, key=last_changed.__getitem__)[-_MOST_FOLDERS:]
    return Targets({folder: os.stat(folder).st_ino for folder in liveliest}, frozenset(paths))


class Watcher:
    def __init__(self, history: Recall, on_news: Callable[[], None]) -> None:
        self._history = history
        self._on_news = on_news
        self._stop: threading.Event | None = None
        self._targets = targets_for([])
        self._was_refused = False

    def switch(self, is_on: bool) -> None:
        if is_on and not self._stop:
            self._stop = threading.Event()
            threading.Thread(target=self._run, args=(self._stop,), daemon=True).start()
        elif self._stop and not is_on:
            self._stop.set()
            self._stop = None

    def _run(self, stop: threading.Event) -> None:
        # On macOS, setting up watches takes quadratic time, during which no query is answered,
        # and a file that its agent holds open raises no event.
        look = self._watch_folders if sys.platform == "linux" else self._poll
        while not stop.is_set():
            pause = _CHECK_SECONDS
            with logging_failures(self._history.caller):
                pause = look(stop)
            stop.wait(pause)

    def _watch_folders(self, stop: threading.Event) -> int:
        """Watch until other folders need watching. Returns how long to wait before that."""
        from watchfiles import watch

        try:
            self._catch_up()
            folders = self._targets.folders
            # The first round always looks, for what was written while the watch was set up.
            next_check = 0.0
            for everything in watch(
                *folders,
                watch_filter=None,  # with one, other files that keep changing would stall this loop
                recursive=False,
                step=_QUIET_MS,
                debounce=_GATHER_MS,
                rust_timeout=_GATHER_MS,
                yield_on_timeout=True,
                stop_event=stop,
                ignore_permission_denied=False,  # True would hide a used-up quota too
            ):
                changes = [(kind, p) for kind, p in everything if self._targets.include(p)]
                if changes or time.monotonic() >= next_check:
                    next_check = time.monotonic() + _CHECK_SECONDS
                    self._catch_up()
                # A folder that was replaced has lost its watch, even if it got the same inode.
                is_replaced = any(kind.name != "modified" and p in folders for kind, p in changes)
                if is_replaced or self._targets.folders != folders:
                    break
        except FileNotFoundError:  # a folder went just now
            return _POLL_SECONDS
        except (OSError, RuntimeError, UnicodeError) as error:  # a quota, or a name it cannot take
            if not self._was_refused:
                reason = str(error).partition("\n")[0][:120]
                log.note(self._history.caller, f"cannot watch folders ({reason}); polling instead")
            self._was_refused = True
            return self._poll(stop)
        return 0

    def _poll(self, stop: threading.Event) -> int:
        """Look for changes as a query does, until it is time to try watching again."""
        pause, end = 0.0, time.monotonic() + _CHECK_SECONDS
        while not stop.wait(pause) and time.monotonic() < end:
            pause, started = _POLL_SECONDS, time.thread_time()
            if self._history.admin.catch_up():
                self._on_news()
            else:
                pause = max(pause, (time.thread_time() - started) / _POLL_SHARE)
        return 0

    def _catch_up(self) -> None:
        if self._history.admin.catch_up():
            self._on_news()
        self._targets = targets_for(self._history.admin.watched_paths())
