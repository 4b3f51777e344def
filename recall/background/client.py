"""Reaching the background process. Nothing depends on an answer.

A request is lines of text: recall's version, a verb, and the verb's arguments.
"""

import _socket  # the socket module would add 3 ms to each search
import os
import time
from typing import NamedTuple

from recall import __version__, settings
from recall.embedding.models import Model
from recall.paths import data_path
from recall.processes import start_detached

SOCKET_NAME = "background.sock"
_PATIENCE_SECONDS = 2.0
_START_SECONDS = 4.0
_LONGEST_ADDRESS = 100


class State(NamedTuple):
    process: int
    is_watching: bool
    is_foreground: bool  # started by `recall serve`


def ask(verb: str, *arguments: str, patience: float = _PATIENCE_SECONDS) -> bytes | None:
    """The answer; None if no background process gave one."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(patience)
        _connect(connection)
        connection.sendall("\n".join((__version__, verb, *arguments)).encode(errors="replace"))
        connection.shutdown(_socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(1 << 16), b"")) or None
    except OSError:
        return None
    finally:
        connection.close()


def _connect(connection: _socket.socket) -> None:
    address = data_path(SOCKET_NAME)
    if len(os.fsencode(address)) <= _LONGEST_ADDRESS:
        return connection.connect(address)
    folder = os.open(data_path(), os.O_RDONLY)
    try:
        return connection.connect(f"/proc/self/fd/{folder}/{SOCKET_NAME}")
    finally:
        os.close(folder)


def embed_query(model: Model, text: str) -> bytes | None:
    if not settings.background_allowed():
        return None
    # It may have to load the model first, which the caller could do no faster.
    return ask("embed", model.name, text, patience=_START_SECONDS)


def state() -> State | None:
    answer = ask("state")
    if not answer:
        return None
    process, is_watching, is_foreground = map(int, answer.split()[:3])
    return State(process, bool(is_watching), bool(is_foreground))


def running_process() -> int | None:
    found = state()
    return found.process if found else None


def wake(model: Model) -> None:
    """Have the background process look for work, starting it if need be."""
    if settings.background_allowed() and not ask("wake", model.name):
        start_detached("_background")


def ensure_running() -> State | None:
    """Start the background process if need be, and wait a little for it to answer."""
    if (found := state()) or not settings.background_allowed():
        return found
    start_detached("_background")
    deadline = time.monotonic() + _START_SECONDS
    while not (found := state()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return found
