"""From a plugin's tables to events fit to store. Every stored text passes through here."""

import math
import os
import re
from functools import lru_cache
from typing import Any, Literal, TypeVar

import msgspec
import xxhash

from recall.caller import Caller
from recall.errors import PluginError
from recall.privacy import own_output
from recall.privacy.redaction import Redactor
from recall.projects import find_repository
from recall.records import EVENT_TYPES, TOOL_TYPES
from recall.store.history.incoming import NewChange, NewEvent, SessionPart
from recall.worker import decoding

_LATEST_TIME = 32_503_680_000_000  # the year 3000; later times are corrupt
_OPEN_CALLS_KEPT = 500
_DETAILS = (
    "link", "resumable", "model", "tokens_in", "tokens_out", "cache_read", "cache_write", "cost_usd"
)  # fmt: skip

_repository_of = lru_cache(maxsize=1024)(find_repository)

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
    error: bool = False
    own: bool = False
    copied: bool = False
    branch: bool = False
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


Shape = TypeVar("Shape", Message, SessionFields)


_LATER_FIELDS = {
    "kind", "parent", "relation", "link", "resumable",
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


class Memory(msgspec.Struct):
    """What must carry over when a unit is read in several goes."""

    position: int = 0
    time: int = 0
    # By call: its tool, whether it is a shell command, whether it is recall's own, its one file.
    open_calls: dict[int, tuple[str | None, bool, bool, str | None]] = {}
    in_synthesis: set[str] = set()  # the sessions whose last prompt was a request of recall's own


class Normaliser:
    """Works through one unit, in order."""

    def __init__(
        self, caller: Caller, source: str, redactor: Redactor, modified: int, memory: Memory
    ) -> None:
        self.memory = memory
        self._caller = caller
        self._source = source
        self._redactor = redactor
        self._modified = modified
        self._name = lru_cache(maxsize=1024)(redactor.redact_value)  # tools and paths recur

    def event(self, message: Message, session: SessionFields, line: int | None) -> NewEvent | None:
        memory = self.memory
        event_type, tool = message.type_and_tool()
        tool = tool and self._name(tool)
        call = None if message.call is None else _hash(str(message.call).encode()) >> 24
        shell = message.command is not None
        own, called_path = message.own, None
        if event_type == "tool_result" and call in memory.open_calls:
            called_tool, shell, called_own, called_path = memory.open_calls.pop(call)
            tool, own = tool or called_tool, own or called_own
        own = own or (event_type in TOOL_TYPES and own_output.is_own_call(tool, message.command))

        folder = message.cwd or session.project or ""
        records = message.files if isinstance(message.files, list) else []
        changes = [self._change(record, folder, called_path) for record in records]
        own = own or (
            bool(changes) and own_output.are_insights(self._caller, (c.path for c in changes))
        )
        if event_type == "tool_call" and call is not None:
            only_path = changes[0].path if len(changes) == 1 else None
            memory.open_calls[call] = (tool, shell, own, only_path)
            if len(memory.open_calls) > _OPEN_CALLS_KEPT:
                del memory.open_calls[next(iter(memory.open_calls))]

        text = str((message.command or "") if message.text is None else message.text)
        if event_type in ("user", "task"):
            memory.in_synthesis.discard(str(session.id))
            if own_output.is_synthesis_request(text):
                memory.in_synthesis.add(str(session.id))
        own = own or (bool(memory.in_synthesis) and str(session.id) in memory.in_synthesis)
        # A tool call or result counts even when silent: its outcome matters.
        if own or not (changes or call is not None or (text and not text.isspace())):
            return None
        stated_time = _milliseconds(message.ts)
        if event_type == "note" and stated_time == self._modified:
            stated_time = 0  # or merely touching the file would make every note new
        memory.time = (
            stated_time or memory.time or _milliseconds(session.started_at) or self._modified
        )
        memory.position += 1
        content = own_output.without_handoffs(text).encode()

        # Of the texts before redaction, so that new rules do not make old events look changed.
        digest = xxhash.xxh3_64(f"{event_type} {tool} {stated_time} {message.error} ".encode())
        digest.update(content)
        for change in changes:
            digest.update(f"{change.action} {change.path} {change.details}".encode())
            digest.update(change.old or b"")
            digest.update(change.text or b"")
        key = None if message.key is None else _hash(f"{self._source} {message.key}".encode())

        redact = self._redactor.redact
        stored = redact(content)
        changes = [
            change._replace(
                old=change.old and redact(change.old),
                text=stored if change.text == content else change.text and redact(change.text),
            )
            for change in changes
            if change.path
        ]
        return NewEvent(
            event_type, memory.time, tool, call, shell, message.error, message.branch,
            message.copied, key, _signed(digest.intdigest()), memory.position,
            _line_number(message.line) or line, stored, tuple(changes),
        )  # fmt: skip

    def _change(self, record: FileRecord, folder: str, called_path: str | None) -> NewChange:
        path = _absolute(record.path, folder) if record.path else called_path or ""
        details = dict(sorted(record.details.items()))
        if record.to:
            details["to"] = _absolute(record.to, folder)
        safe = {
            self._name(name): self._name(v) if type(v) is str else v for name, v in details.items()
        }
        return NewChange(
            self._name(path),
            record.action,
            msgspec.json.encode(safe).decode() if safe else None,
            None if record.old is None else record.old.encode(),
            None if record.text is None else record.text.encode(),
        )

    def part(self, session: SessionFields, events: list[NewEvent]) -> SessionPart:
        fields: dict[str, Any] = self._redactor.redact_value(msgspec.structs.asdict(session))
        details = {name: fields[name] for name in _DETAILS}
        details |= {
            name: _milliseconds(fields[name]) or None for name in ("started_at", "ended_at")
        }
        project = fields["project"] and (fields["project"].rstrip("/") or "/")
        has_parent = session.relation and fields["parent"] not in (None, "", fields["id"])
        kind = session.kind
        if not kind and events and events[0].position == 1 and events[0].type in ("note", "commit"):
            kind = "note" if events[0].type == "note" else "commit"
        return SessionPart(
            native_id=str(fields["id"]),
            kind=kind,
            project=project or None,
            repository=_repository_of(self._caller, project)
            if project and "\0" not in project
            else None,
            title=" ".join(str(fields["title"] or "").split())[:300] or None,
            parent=str(fields["parent"]) if has_parent else None,
            relation=session.relation,
            details={name: value for name, value in details.items() if _is_stated(value)},
            events=events,
        )


def _is_stated(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value not in (None, "")


def _absolute(path: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def _milliseconds(moment: Moment) -> int:
    value = decoding.parse_time(moment) if isinstance(moment, str) else moment or 0
    return int(value) if 0 < value < _LATEST_TIME else 0


def _line_number(number: int | None) -> int | None:
    return number if number and number > 0 else None


def _hash(data: bytes) -> int:
    return _signed(xxhash.xxh3_64_intdigest(data))


def _signed(number: int) -> int:
    """SQLite's integers are signed."""
    return number - (1 << 63)
