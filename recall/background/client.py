"""Reaching the background process. Nothing depends on an answer.

A request is lines of text: recall's version, a verb, and the verb's arguments.
"""

import _socket  # the socket module would add 3 ms to each search
import os

from recall import __version__, settings
from recall.embedding.models import Model
from recall.paths import data_path
from recall.processes import start_detached

SOCKET_NAME = "background.sock"
_PATIENCE_SECONDS = 2.0
_LONGEST_ADDRESS = 100


def ask(verb: str, *arguments: str) -> bytes | None:
    """The answer; None if no background process of this version gave one."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.settimeout(_PATIENCE_SECONDS)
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
    return ask("embed", model.name, text) if settings.background_allowed() else None


def running_process() -> int | None:
    answer = ask("pid")
    return int(answer) if answer else None


def wake(model: Model) -> None:
    """Have the background process look for work, starting it if need be."""
    if settings.background_allowed() and not ask("wake", model.name):
        start_detached("_background")
