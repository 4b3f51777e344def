"""Reaching the background process, and its switch for watching. Nothing depends on an answer.

A request is lines of text: recall's version, a verb, and the verb's arguments.
"""

import _socket  # the socket module would add 3 ms to each search
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import NamedTuple

from recall import locks, processes
from recall.caller import Caller
from recall.errors import BusyError
from recall.paths import open_private
from recall.version import __version__

SOCKET_NAME = "background.sock"
_PATIENCE_SECONDS = 2.0
_QUERY_SECONDS = 0.75  # by then, a query could have loaded the model itself
_SILENT_SECONDS = 0.02
_START_SECONDS = 4.0
_LONGEST_ADDRESS = 100

_WATCH_SWITCH = "watching"

Awaited = Callable[[], bytes | None]  # waits for an answer that is on its way

# The stores whose process is there but left the last request unanswered, as a suspended one does.
_silent: set[str] = set()
_starting_until: dict[str, float] = {}  # by store, if this process started one


class ProcessState(NamedTuple):
    process: int
    is_watching: bool
    is_foreground: bool  # started by `recall serve`


def ask(
    caller: Caller, verb: str, *arguments: str, patience: float = _PATIENCE_SECONDS
) -> bytes | None:
    """The answer; None if no background process gave one."""
    with _asking(caller, (verb, *arguments), patience) as answer:
        return answer()


@contextmanager
def _asking(caller: Caller, request: tuple[str, ...], patience: float) -> Iterator[Awaited]:
    def give_up(error: OSError) -> None:
        # When its queue is full, macOS refuses just as if the process had died.
        is_full = isinstance(error, BlockingIOError | ConnectionRefusedError) and _is_alive(caller)
        if is_full or isinstance(error, TimeoutError):
            _silent.add(caller.data_path())
        connection.close()

    def answer() -> bytes | None:
        try:
            return b"".join(iter(lambda: connection.recv(1 << 16), b"")) or None
        except OSError as error:
            give_up(error)
            return None

    _silent.discard(caller.data_path())
    with closing(_socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)) as connection:
        try:
            connection.settimeout(patience)
            _connect(caller, connection)
            connection.sendall("\n".join((__version__, *request)).encode(errors="replace"))
            connection.shutdown(_socket.SHUT_WR)
        except OSError as error:
            give_up(error)
        yield answer


def _connect(caller: Caller, connection: _socket.socket) -> None:
    address = caller.data_path(SOCKET_NAME)
    if len(os.fsencode(address)) <= _LONGEST_ADDRESS:
        return connection.connect(address)
    os.stat(address)  # no link is made in vain
    # A link gives it a short name for a moment. The store's permissions still guard it.
    for folder in ("/tmp", caller.environment.get("TMPDIR") or "/var/tmp"):
        link = os.path.join(folder, f"recall-{os.urandom(8).hex()}")
        try:
            os.symlink(address, link)
        except OSError:
            continue
        try:
            return connection.connect(link)
        finally:
            os.remove(link)
    raise FileNotFoundError(address)


def _is_alive(caller: Caller) -> bool:
    try:
        with suppress(OSError), locks.hold(caller, "background", wait=0):
            pass
    except BusyError:
        return True
    return False


def _is_silent(caller: Caller) -> bool:
    return caller.data_path() in _silent


def _query_patience(caller: Caller) -> float:
    """A query waits for a silent process once, and not again until that has answered."""
    return _SILENT_SECONDS if _is_silent(caller) else _QUERY_SECONDS


def embed_query(caller: Caller, model_name: str, text: str) -> AbstractContextManager[Awaited]:
    if not caller.allows_background or _is_silent(caller):
        return nullcontext(lambda: None)
    # One that has just started must load the model first, which the caller could do no faster.
    is_starting = time.monotonic() < _starting_until.get(caller.data_path(), 0)
    patience = _START_SECONDS if is_starting else _QUERY_SECONDS
    return _asking(caller, ("embed", model_name, text), patience)


def state(caller: Caller, patience: float = _PATIENCE_SECONDS) -> ProcessState | None:
    answer = ask(caller, "state", patience=patience)
    if not answer:
        return None
    process, is_watching, is_foreground = map(int, answer.split()[:3])
    return ProcessState(process, bool(is_watching), bool(is_foreground))


def wake(caller: Caller, model_name: str) -> None:
    """Have the background process look for work, starting it if need be.

    The model is used only if the store has none yet.
    """
    if caller.allows_background:
        answer = ask(caller, "wake", model_name, patience=_query_patience(caller))
        if not answer and not _is_silent(caller):
            processes.start(caller, "_background")


def ensure_running(caller: Caller) -> None:
    """Start the background process if need be, and wait a little for it to answer."""
    if not caller.allows_background or state(caller, _query_patience(caller)) or _is_silent(caller):
        return
    processes.start(caller, "_background")
    deadline = time.monotonic() + _START_SECONDS
    while not state(caller) and time.monotonic() < deadline:
        time.sleep(0.01)
    _starting_until[caller.data_path()] = time.monotonic() + _START_SECONDS


def is_watching_on(caller: Caller) -> bool:
    return os.path.exists(caller.data_path(_WATCH_SWITCH))


def set_watching(caller: Caller, is_on: bool) -> None:
    """The switch is a file, so it outlasts a crash or a restart."""
    if is_on:
        os.close(open_private(caller.data_path(_WATCH_SWITCH), os.O_WRONLY | os.O_CREAT))
    elif is_watching_on(caller):
        os.remove(caller.data_path(_WATCH_SWITCH))
