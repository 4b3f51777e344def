"""The background process: embeds the backlog, and turns queries into vectors for others."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

from recall import __version__, locks, log
from recall.background.client import SOCKET_NAME
from recall.embedding import backlog, encoder, models
from recall.errors import BusyError, RecallError
from recall.ingest import indexing
from recall.paths import data_path
from recall.progress import Observer
from recall.store import vectors
from recall.store.database import Store

_IDLE_SECONDS = 600
_CHECK_SECONDS = 5
_THOROUGH_SECONDS = 60
_MODEL_RETRY_SECONDS = 300
_LONGEST_REQUEST = 1 << 16


def serve() -> None:
    """Returns at once if another background process is running."""
    os.umask(0o077)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    # The wait lets an outdated process make way.
    with suppress(BusyError), locks.hold("background", wait=1):
        _Server().run()


class _Server:
    def __init__(self) -> None:
        self._model = models.configured()
        self._has_work = threading.Event()
        self._is_working = False
        self._is_outdated = False
        self._last_used = time.monotonic()
        self._last_thorough = time.monotonic() - _THOROUGH_SECONDS

    def run(self) -> None:
        address = data_path(SOCKET_NAME)
        with suppress(FileNotFoundError):
            os.remove(address)
        with socket.socket(socket.AF_UNIX) as listener:
            # Bound by its short name, since an address holds only about 100 bytes.
            os.chdir(data_path())
            listener.bind(SOCKET_NAME)
            listener.listen(64)
            listener.settimeout(_CHECK_SECONDS)
            self._has_work.set()
            threading.Thread(target=self._work, daemon=True).start()
            try:
                while self._is_wanted(address):
                    with suppress(OSError), listener.accept()[0] as connection:
                        self._answer(connection)
            finally:
                with suppress(OSError):
                    os.remove(SOCKET_NAME)

    def _is_wanted(self, address: str) -> bool:
        is_idle = not self._is_working and time.monotonic() - self._last_used > _IDLE_SECONDS
        return not (is_idle or self._is_outdated) and os.path.exists(address)

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(1)
        request = connection.makefile("rb").read(_LONGEST_REQUEST).decode(errors="replace")
        version, verb, model_name, text = [*request.split("\n", 3), "", "", ""][:4]
        if version != __version__ or verb == "stop":
            self._is_outdated = bool(request)
        elif verb == "pid":
            connection.sendall(str(os.getpid()).encode())
        elif verb == "wake":
            self._last_used = time.monotonic()
            self._model = models.named(model_name)
            self._has_work.set()
            connection.sendall(b"ok")
        elif verb == "embed":
            self._last_used = time.monotonic()
            with suppress(RecallError):  # the caller then meets the error itself, and reports it
                vector = encoder.load(models.named(model_name)).encode(text, is_query=True)
                connection.sendall(encoder.quantise(vector))

    def _work(self) -> None:
        # On Linux this lowers one thread and those it starts, so queries are still answered fast.
        os.nice(15)
        while self._has_work.wait():
            self._has_work.clear()
            self._is_working = True
            try:
                self._catch_up()
            except BusyError:
                pass
            except RecallError as error:
                log.note(str(error))
            except Exception as error:
                log.note_crash(error)
            self._is_working = False

    def _catch_up(self) -> None:
        model = self._model
        with Store() as store:
            failure = vectors.model_failure(store, model.identity)
        if not failure or time.time() - failure[0] / 1000 > _MODEL_RETRY_SECONDS:
            backlog.embed_all(model, Observer(), should_stop=lambda: self._model != model)
        if model.is_fetched:
            encoder.load(model)
        if time.monotonic() - self._last_thorough > _THOROUGH_SECONDS:
            self._last_thorough = time.monotonic()
            with locks.hold("index", wait=0), Store() as store:
                if indexing.run(store, indexing.Request(thorough=True), Observer()).events_added:
                    self._has_work.set()
