"""Whether the user has turned watching on. It is a file, so it outlasts a crash or a restart."""

import os
from contextlib import suppress

from recall.paths import data_path, open_private

_NAME = "watching"


def is_on() -> bool:
    return os.path.exists(data_path(_NAME))


def turn_on() -> None:
    os.close(open_private(data_path(_NAME), os.O_WRONLY | os.O_CREAT))


def turn_off() -> None:
    with suppress(FileNotFoundError):
        os.remove(data_path(_NAME))
