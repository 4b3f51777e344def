"""Reaching the background process, and its switch for watching. Nothing depends on an answer.

A request is lines of text: recall's version, a verb, and the verb's arguments.
"""

import _socket  # the socket module would add 3 ms to each search
import os
import time
from typing import NamedTuple

from recall import processes
from recall.caller import Caller
from recall.paths import open_private
from recall.version import __version__

SOCKET_NAME = "background.sock"
_PATIENCE_SECONDS = 2.0
_START_SECONDS = 4.0
_LONGEST_ADDRESS = 100

_WATCH_SWITCH = "watching"


class ProcessState(NamedTuple):
    process: int
    is_watching: bool
    is_foreground: bool  # started by `recall serve`


def ask(
    caller: Caller, verb: str, *arguments: str, patience: float = _PATIENCE_SECONDS
) -> bytes | None:
    """The answer; None if no background process gave one."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(patience)
        _connect(caller, connection)
        connection.sendall("\n".join((__version__, verb, *arguments)).encode(errors="replace"))
        connection.shutdown(_socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(1 << 16), b"")) or None
    except OSError:
        return None
    finally:
        connection.close()


def _connect(caller: Caller, connection: _socket.socket) -> None:
    address = caller.data_path(SOCKET_NAME)
    if len(os.fsencode(address)) <= _LONGEST_ADDRESS:
        return connection.connect(address)
    folder = os.open(caller.data_path(), os.O_RDONLY)
    try:
        return connection.connect(f"/proc/self/fd/{folder}/{SOCKET_NAME}")
    finally:
        os.close(folder)


def embed_query(caller: Caller, model_name: str, text: str) -> bytes | None:
    if not caller.allows_background:
        return None
    # It may have to load the model first, which the caller could do no faster.
    return ask(caller, "embed", model_name, text, patience=_START_SECONDS)


def state(caller: Caller) -> ProcessState | None:
    answer = ask(caller, "state")
    if not answer:
        return None
    process, is_watching, is_foreground = map(int, answer.split()[:3])
    return ProcessState(process, bool(is_watching), bool(is_foreground))


def wake(caller: Caller, model_name: str) -> None:
    """Have the background process look for work, starting it if need be."""
    if caller.allows_background and not ask(caller, "wake", model_name):
        processes.start(caller, "_background")


def ensure_running(caller: Caller) -> ProcessState | None:
    """Start the background process if need be, and wait a little for it to answer."""
    if (found := state(caller)) or not caller.allows_background:
        return found
    processes.start(caller, "_background")
    deadline = time.monotonic() + _START_SECONDS
    while not (found := state(caller)) and time.monotonic() < deadline:
        time.sleep(0.01)
    return found


def is_watching_on(caller: Caller) -> bool:
    return os.path.exists(caller.data_path(_WATCH_SWITCH))


def set_watching(caller: Caller, is_on: bool) -> None:
    """The switch is a file, so it outlasts a crash or a restart."""
    if is_on:
        os.close(open_private(caller.data_path(_WATCH_SWITCH), os.O_WRONLY | os.O_CREAT))
    elif is_watching_on(caller):
        os.remove(caller.data_path(_WATCH_SWITCH))
