"""What the store accepts: validated and redacted pieces of sessions. Texts are UTF-8."""

from typing import Any, NamedTuple


class NewChange(NamedTuple):
    path: str
    action: str
    details: str | None  # JSON
    old: bytes | None
    text: bytes | None


class NewEvent(NamedTuple):
    type: str
    time: int
    tool: str | None
    call: int | None
    shell: bool
    error: bool
    branch: bool
    copied: bool
    key: int | None
    digest: int
    position: int
    line: int | None
    text: bytes
    changes: tuple[NewChange, ...]


# The fields of an event that are stored as they are, in columns of the same names.
COPIED_FIELDS = tuple(name for name in NewEvent._fields if name not in ("text", "changes"))


class SessionPart(NamedTuple):
    """More of a session. A field that is None leaves what is stored."""

    native_id: str
    kind: str | None
    project: str | None
    repository: str | None
    title: str | None
    parent: str | None
    relation: str | None
    details: dict[str, Any]
    events: list[NewEvent]


class UnitName(NamedTuple):
    source: str
    reader: int
    path: str
    key: str = ""


class Batch(NamedTuple):
    """A stretch of one unit. It is stored whole, with its read position, or not at all."""

    unit: UnitName
    rank: int
    plugin: str
    parts: list[SessionPart]
    restarts: bool  # it begins at the unit's start, so what it does not reach is superseded
    cursor: bytes | None  # where reading goes on; only the reader knows its form
    stamp: str | None  # set on the unit's last batch
    bad_lines: int = 0
    problem: str | None = None
    depends: str | None = None
    failed: bool = False  # the unit could not be read to its end, so nothing is superseded
