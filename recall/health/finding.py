"""One line of `recall doctor`."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "warning", "fault"]  # only a fault changes the exit status
    subject: str
    message: str
    mend: str | None = None
