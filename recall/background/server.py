"""The background process: one for each store. It answers requests, and decides when to exit."""

import os
import re
import signal
import socket
import sys
import time
from contextlib import suppress

import recall
from recall import locks, log
from recall.background import client, watch_switch
from recall.background.client import SOCKET_NAME
from recall.background.watching import Watcher
from recall.background.work import Worker
from recall.embedding import models
from recall.errors import BusyError, RecallError
from recall.paths import data_path
from recall.processes import program_file, start_detached
from recall.sources import stamps
from recall.store.database import Store

IDLE_SECONDS = 600.0
CHECK_SECONDS = 5.0
_HANDOVER_SECONDS = 3  # how long a predecessor may take to make way
_LONGEST_REQUEST = 1 << 16


def serve() -> None:
    """Returns if another background process is running."""
    try:
        _run(is_foreground=False)
    except BusyError:
        pass
    except (RecallError, OSError) as error:
        log.note(f"the background process stopped: {error}")


def serve_in_foreground() -> None:
    """Take the background process's place, and watch until told to stop."""
    found = client.state()
    if found and found.is_foreground:
        raise RecallError(f"`recall serve` is already running, as process {found.process}.")
    client.ask("stop")
    _run(is_foreground=True)


def _run(is_foreground: bool) -> None:
    os.umask(0o077)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    with Store() as store:
        if not store.writable:
            raise RecallError(f"{data_path()} is read-only here. Run this where it is writable.")
    with locks.hold("background", wait=_HANDOVER_SECONDS):
        _Server(is_foreground).run()


class _Server:
    def __init__(self, is_foreground: bool) -> None:
        self._is_foreground = is_foreground
        self._worker = Worker(models.configured())
        self._watcher = Watcher(on_news=self._worker.wake)
        self._is_dismissed = False
        self._last_used = time.monotonic()
        self._program = program_file()
        self._program_stamp = stamps.of_path(self._program)

    def run(self) -> None:
        if os.environ.get("RECALL_HOME"):
            os.environ["RECALL_HOME"] = data_path()  # it may be relative to the folder we leave
        os.chdir(data_path())
        with suppress(FileNotFoundError):
            os.remove(SOCKET_NAME)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(SOCKET_NAME)  # by its short name: an address holds about 100 bytes
            listener.listen(64)
            listener.settimeout(CHECK_SECONDS)
            address = os.stat(SOCKET_NAME)
            self._worker.start()
            try:
                while self._is_wanted(address):
                    self._watcher.switch(self._should_watch())
                    with suppress(OSError), listener.accept()[0] as connection:
                        connection.settimeout(1)
                        request = connection.makefile("rb").read(_LONGEST_REQUEST)
                        connection.sendall(self._answer(request.decode(errors="replace")))
            finally:
                with suppress(OSError):
                    os.remove(SOCKET_NAME)
        is_replaced = stamps.of_path(self._program) not in (self._program_stamp, stamps.MISSING)
        if is_replaced and watch_switch.is_on() and not self._is_foreground:
            start_detached("_background")

    def _should_watch(self) -> bool:
        return self._is_foreground or watch_switch.is_on()

    def _is_wanted(self, address: os.stat_result) -> bool:
        if self._worker.is_busy or self._should_watch():
            self._last_used = time.monotonic()
        try:
            is_reachable = os.path.samestat(address, os.stat(data_path(SOCKET_NAME)))
        except OSError:
            is_reachable = False  # the store was deleted
        return (
            is_reachable
            and not self._is_dismissed
            and stamps.of_path(self._program) == self._program_stamp
            and time.monotonic() - self._last_used < IDLE_SECONDS
        )

    def _answer(self, request: str) -> bytes:
        version, verb, model_name, text = [*request.split("\n", 3), "", "", ""][:4]
        # Older callers are served: an MCP server may well outlive an upgrade.
        if verb == "stop" or _release(version) > _release(recall.__version__):
            self._is_dismissed = True
        elif verb == "state":
            return b"%d %d %d" % (os.getpid(), self._should_watch(), self._is_foreground)
        elif verb == "wake":
            self._last_used = time.monotonic()
            self._worker.wake(models.named(model_name))
            return b"ok"
        elif verb == "embed":
            from recall.embedding import encoder

            self._last_used = time.monotonic()
            with suppress(RecallError):  # the caller then meets the error itself, and reports it
                vector = encoder.load(models.named(model_name)).encode(text, is_query=True)
                return encoder.quantise(vector)
        return b""


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", version)]
