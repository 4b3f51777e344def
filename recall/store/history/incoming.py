"""What the store accepts: validated and redacted pieces of sessions. Texts are UTF-8."""

import json
from functools import partial
from typing import Any, NamedTuple

from recall.privacy.masking import Masker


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
    abridged: bool = False  # the source once had a fuller text
    former_digest: int | None = None  # as 0.1.0 stored it, if a path is masked

    def redacted(self, masker: Masker, is_secret_output: bool = False) -> "NewEvent":
        """Its digest stays: redaction changes what is shown, never what is equal."""
        redact = partial(masker.redact, is_secret_output=is_secret_output)
        text = redact(self.text)
        changes = tuple(
            NewChange(
                masker.redact_path(path),
                masker.redact_path(action),
                details and masker.redact_details(details),
                old and redact(old),
                text if new == self.text else new and redact(new),
            )
            for path, action, details, old, new in self.changes
        )
        return self._replace(
            tool=self.tool and masker.redact_path(self.tool), text=text, changes=changes
        )


# The fields of an event that are stored as they are, in columns of the same names.
COPIED_FIELDS = NewEvent._fields[: NewEvent._fields.index("text")]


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
    secrets: tuple[tuple[bytes, str], ...] = ()  # the values masked in it; never stored
    is_ignored: bool = False

    def redacted(self, masker: Masker) -> "SessionPart":
        """Its own fields, not its events. Ids stay, or two sessions could become one."""
        return self._replace(
            project=self.project and masker.redact_path(self.project),
            repository=self.repository and masker.redact_path(self.repository),
            title=masker.redact_value(self.title),
            details=masker.redact_value(self.details),
        )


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
    # Set once .recallignore has kept something of the unit out: the projects' own such files.
    ignored_by: frozenset[str] | None = None


def paths_of(path: str, details: str | None) -> list[str]:
    """A changed file's path and, if it was moved, its new one."""
    moved_to = json.loads(details).get("to") if details and '"to"' in details else None
    return [path, moved_to] if isinstance(moved_to, str) else [path]
