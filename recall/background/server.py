"""The background process: one for each store. It answers requests, and decides when to exit."""

import os
import re
import signal
import socket
import sys
import time
from contextlib import suppress

from recall import background_client, locks, log, processes
from recall.api.reading import Recall
from recall.background.jobs import Jobs, Watcher
from recall.background_client import SOCKET_NAME
from recall.caller import Caller
from recall.embedding import models
from recall.errors import BusyError, RecallError
from recall.processes import program_file
from recall.version import __version__

IDLE_SECONDS = 600.0
CHECK_SECONDS = 5.0
_HANDOVER_SECONDS = 3  # how long a predecessor may take to make way
_LONGEST_REQUEST = 1 << 16


def serve(caller: Caller) -> None:
    """Returns if another background process is running."""
    try:
        _run(caller, is_foreground=False)
    except BusyError:
        pass
    except (RecallError, OSError) as error:
        log.note(caller, f"the background process stopped: {error}")


def serve_in_foreground(caller: Caller) -> None:
    """Take the background process's place, and watch until told to stop."""
    found = background_client.state(caller)
    if found and found.is_foreground:
        raise RecallError(f"`recall serve` is already running, as process {found.process}.")
    background_client.ask(caller, "stop")
    _run(caller, is_foreground=True)


def _run(caller: Caller, is_foreground: bool) -> None:
    os.umask(0o077)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    history = Recall(caller=caller, refresh="never")
    history.admin.require_writable()
    with locks.hold(caller, "background", wait=_HANDOVER_SECONDS):
        _Server(history, is_foreground).run()


class _Server:
    def __init__(self, history: Recall, is_foreground: bool) -> None:
        self._caller = history.caller
        self._is_foreground = is_foreground
        self._jobs = Jobs(history)
        self._watcher = Watcher(history, on_news=self._jobs.wake)
        self._is_dismissed = False
        self._last_used = time.monotonic()
        self._program = program_file()
        self._program_stamp = _stamp(self._program)

    def run(self) -> None:
        os.chdir(self._caller.data_path())  # before any thread, and so that no drive stays in use
        with suppress(FileNotFoundError):
            os.remove(SOCKET_NAME)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(SOCKET_NAME)  # by its short name: an address holds about 100 bytes
            os.chmod(SOCKET_NAME, 0o600)  # the folder may be open to others
            listener.listen(64)
            listener.settimeout(CHECK_SECONDS)
            address = os.stat(SOCKET_NAME)
            self._jobs.start()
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
        is_replaced = _stamp(self._program) not in (self._program_stamp, None)
        if (
            is_replaced
            and background_client.is_watching_on(self._caller)
            and not self._is_foreground
        ):
            processes.start(self._caller, "_background")

    def _should_watch(self) -> bool:
        return self._is_foreground or background_client.is_watching_on(self._caller)

    def _is_wanted(self, address: os.stat_result) -> bool:
        if self._jobs.is_busy or self._should_watch():
            self._last_used = time.monotonic()
        try:
            is_reachable = os.path.samestat(address, os.stat(self._caller.data_path(SOCKET_NAME)))
        except OSError:
            is_reachable = False  # the store was deleted
        return (
            is_reachable
            and not self._is_dismissed
            and _stamp(self._program) == self._program_stamp
            and time.monotonic() - self._last_used < IDLE_SECONDS
        )

    def _answer(self, request: str) -> bytes:
        version, verb, model_name, text = [*request.split("\n", 3), "", "", ""][:4]
        # Older callers are served: an MCP server may well outlive an upgrade.
        if verb == "stop" or _release(version) > _release(__version__):
            self._is_dismissed = True
        elif verb == "state":
            return b"%d %d %d" % (os.getpid(), self._should_watch(), self._is_foreground)
        elif verb == "wake":
            self._last_used = time.monotonic()
            self._jobs.wake(models.named(self._caller, model_name))
            return b"ok"
        elif verb == "embed":
            from recall.embedding import encoder

            self._last_used = time.monotonic()
            with suppress(RecallError):  # the caller then meets the error itself, and reports it
                vector = encoder.load(models.named(self._caller, model_name)).encode(
                    text, is_query=True
                )
                return encoder.quantise(vector)
        return b""


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", version)]


def _stamp(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_ctime_ns
    return None
