"""What the background process does at low priority: vectors, and other work that can wait."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from recall import locks, log, times
from recall.embedding.models import Model
from recall.errors import BusyError, RecallError
from recall.ingest import indexing
from recall.progress import Observer
from recall.store import vectors
from recall.store.database import Store

_NICENESS = 15
_THOROUGH_SECONDS = 60
_MODEL_RETRY_SECONDS = 300


@contextmanager
def logging_failures() -> Iterator[None]:
    """For work that nobody watches, and that will be tried again."""
    try:
        yield
    except BusyError:
        pass
    except RecallError as error:
        log.note(str(error))
    except Exception as error:
        log.note_crash(error)


class Worker(threading.Thread):
    def __init__(self, model: Model) -> None:
        super().__init__(daemon=True)
        self.is_busy = False
        self._model = model
        self._has_work = threading.Event()
        self._has_work.set()
        self._next_thorough = time.monotonic()

    def wake(self, model: Model | None = None) -> None:
        self._model = model or self._model
        self._has_work.set()

    def run(self) -> None:
        # On Linux this lowers one thread and those it starts, so queries are still answered fast.
        os.nice(_NICENESS)
        while self._has_work.wait():
            self.is_busy = True
            self._has_work.clear()
            for step in (self._embed, self._check_sources, self._derive):
                with logging_failures():
                    step()
            self.is_busy = False

    def _embed(self) -> None:
        from recall.embedding import backlog, encoder

        model = self._model
        with Store() as store:
            failure = vectors.model_failure(store, model.identity)
        if failure and times.now() - failure[0] < _MODEL_RETRY_SECONDS * 1000:
            return
        backlog.embed_all(model, Observer(), should_stop=lambda: self._model != model)
        if model.is_fetched:
            encoder.load(model)  # ready for the first query

    def _derive(self) -> None:
        """Makes the first `errors` and `symbols` fast. Gives way to other work."""
        from recall.activity.upkeep import derive_some

        got_on = True
        while got_on and not self._has_work.is_set():
            with Store() as store:
                got_on = derive_some(store)

    def _check_sources(self) -> None:
        if time.monotonic() < self._next_thorough:
            return
        self._next_thorough = time.monotonic() + _THOROUGH_SECONDS
        with locks.hold("index", wait=0), Store() as store:
            if indexing.run(store, indexing.Request(thorough=True), Observer()).events_added:
                self.wake()
