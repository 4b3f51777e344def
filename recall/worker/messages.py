"""The tables that plugins return for sessions and messages, checked against the contract."""

import re
from typing import Any, Literal, TypeVar

import msgspec

from recall.errors import PluginError
from recall.records import EVENT_TYPES

Name = str | int | float | None
Moment = int | float | str | None  # milliseconds, or ISO 8601
Number = int | float | None

_ROLES = {
    **dict.fromkeys(("ai", "model", "gemini", "bot", ""), "assistant"),
    "human": "user",
    "tool": "tool_call",
    "toolresult": "tool_result",
    **{name: name for name in EVENT_TYPES},
}


class FileRecord(msgspec.Struct):
    """What a tool call or its result shows of one file. docs/plugins.md explains each field."""

    action: Literal["read", "write", "edit", "diff", "patch", "delete", "snapshot"]
    path: str | None = None
    text: str | None = None
    old: str | None = None
    to: str | None = None
    details: dict[str, str | int | float | bool] = {}


class Message(msgspec.Struct):
    role: str = ""
    text: Name = None
    ts: Moment = None
    idx: Number = None
    key: Name = None
    tool: str | None = None
    call: Name = None
    command: str | None = None
    cwd: str | None = None
    working_in: str | None = None
    error: bool = False
    own: bool = False
    copied: bool = False
    branch: bool = False
    abridged: bool = False
    line: int | None = None
    # Lua cannot tell an empty list from an empty table.
    files: list[FileRecord] | dict[str, None] = []

    def type_and_tool(self) -> tuple[str, str | None]:
        role, _, tool = self.role.partition(":")
        return _ROLES.get(role.lower(), "note"), self.tool or tool or None


class SessionFields(msgspec.Struct):
    id: Name = None
    kind: Literal["session", "memory", "note", "commit", "insight"] | None = None
    project: str | None = None
    title: Name = None
    parent: Name = None
    relation: Literal["fork", "subagent"] | None = None
    started_at: Moment = None
    ended_at: Moment = None
    link: str | None = None
    resumable: bool | None = None
    model: str | None = None
    tokens_in: Number = None
    tokens_out: Number = None
    cache_read: Number = None
    cache_write: Number = None
    cost_usd: Number = None
    anchor: str | None = None
    born: str | None = None


Shape = TypeVar("Shape", Message, SessionFields)


# A plugin written for pratikgajjar/recall may use these names for purposes of its own.
_LATER_FIELDS = {
    "kind", "parent", "relation", "link", "resumable", "working_in", "anchor", "born", "abridged",
    "key", "tool", "call", "command", "cwd", "error", "own", "copied", "branch", "line", "files",
}  # fmt: skip


def checked(table: Any, shape: type[Shape], is_lenient: bool = False) -> Shape:
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        field = re.search(r"at `(?:key` in `)?\$\.(\w+)", str(error))
        if is_lenient and field and field[1] in _LATER_FIELDS:
            rest = {name: value for name, value in table.items() if name != field[1]}
            return checked(rest, shape, is_lenient)
        what = "message" if shape is Message else "session"
        raise PluginError(f"it returned a bad {what}: {error}") from error


def messages_in(returned: Any, is_lenient: bool = False) -> list[Message]:
    """The messages in what a plugin's function returned: none, one, or a list."""
    if not returned:
        return []
    tables = returned if isinstance(returned, list) else [returned]
    messages = [checked(table, Message, is_lenient) for table in tables if table]
    if len(messages) > 1 and all(message.idx is not None for message in messages):
        messages.sort(key=lambda message: message.idx or 0)
    return messages
