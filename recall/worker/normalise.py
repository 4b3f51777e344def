"""From a plugin's messages to events fit to store. Every stored text passes through here."""

import math
import os
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import xxhash

from recall.caller import Caller
from recall.privacy import own_output, secret_values
from recall.privacy.ignore import IgnoreRules
from recall.privacy.masking import Masker
from recall.projects import find_repository
from recall.records import LATEST_TIME, TOOL_TYPES
from recall.store.history.incoming import NewChange, NewEvent, SessionPart, UnitName, paths_of
from recall.worker import decoding
from recall.worker.messages import FileRecord, Message, Moment, SessionFields

_OPEN_CALLS_KEPT = 500
_DETAILS = (
    "link", "resumable", "model", "tokens_in", "tokens_out", "cache_read", "cache_write",
    "cost_usd", "anchor",
)  # fmt: skip

_prints_secret = lru_cache(maxsize=256)(secret_values.prints_secret)
_repository_of = lru_cache(maxsize=1024)(find_repository)


class _OpenCall(NamedTuple):
    tool: str | None
    is_shell: bool
    is_own: bool  # recall's own
    is_ignored: bool
    path: str | None  # its one file
    prints_secret: bool = False


class Memory(msgspec.Struct):
    """What must carry over when a unit is read in several goes."""

    position: int = 0
    time: int = 0
    open_calls: dict[int, _OpenCall] = {}
    in_synthesis: set[str] = set()  # the sessions whose last prompt was a request of recall's own
    has_ignored: bool = False


class Normaliser:
    """Works through one unit, in order. Ignore rules and digests see it before it is redacted."""

    def __init__(self, caller: Caller, unit: UnitName, redactor: Masker, modified: int) -> None:
        self.memory = Memory()
        self.rules = IgnoreRules(caller)
        self._caller = caller
        self._unit = unit
        self._redactor = redactor
        self._modified = modified
        redactor.found.clear()

    def start_session(self) -> None:
        self.memory = Memory(has_ignored=self.memory.has_ignored)

    def event(self, message: Message, session: SessionFields, line: int | None) -> NewEvent | None:
        memory = self.memory
        event_type, tool = message.type_and_tool()
        call = None if message.call is None else _hash(str(message.call).encode()) >> 24
        called = _OpenCall(tool, message.command is not None, False, False, None)
        if event_type == "tool_result" and call in memory.open_calls:
            called = memory.open_calls.pop(call)
        tool = tool or called.tool
        text = str((message.command or "") if message.text is None else message.text)
        folder = message.cwd or session.project or ""
        records = message.files if isinstance(message.files, list) else []
        changes = [_change(record, folder, called.path) for record in records]
        paths = [path for change in changes for path in paths_of(change.path, change.details)]

        is_own = (
            message.own
            or called.is_own
            or (event_type in TOOL_TYPES and own_output.is_own_call(tool, message.command))
            or (bool(changes) and own_output.are_insights(self._caller, paths))
        )
        is_in_ignored_project = self.rules.covers_project(
            folder, message.working_in, session.project
        )
        is_ignored = (
            called.is_ignored
            or is_in_ignored_project
            or any(self.rules.covers_file(path, session.project) for path in paths)
            or self.rules.covers_tool(
                event_type,
                tool,
                called.is_shell,
                message.command or text,
                message.working_in or folder,
            )
        )
        named = [message.command] if message.command else paths
        prints_secret = called.prints_secret or any(map(_prints_secret, named))
        if event_type == "tool_call" and call is not None:
            only_path = changes[0].path if len(changes) == 1 else None
            memory.open_calls[call] = _OpenCall(
                tool, called.is_shell, is_own, is_ignored, only_path, prints_secret
            )
            if len(memory.open_calls) > _OPEN_CALLS_KEPT:
                del memory.open_calls[next(iter(memory.open_calls))]

        if event_type in ("user", "task"):
            memory.in_synthesis.discard(str(session.id))
            if own_output.is_synthesis_request(text):
                memory.in_synthesis.add(str(session.id))
        is_own = is_own or (bool(memory.in_synthesis) and str(session.id) in memory.in_synthesis)
        # A tool call or result counts even when silent: its outcome matters.
        if is_own or not (changes or call is not None or (text and not text.isspace())):
            return None
        stated_time = _milliseconds(message.ts)
        if event_type == "note" and stated_time == self._modified:
            stated_time = 0  # or merely touching the file would make every note new
        memory.time = (
            stated_time or memory.time or _milliseconds(session.started_at) or self._modified
        )
        memory.position += 1
        if is_ignored:
            memory.has_ignored = True
            if not is_in_ignored_project:  # so that its secrets are known where they turn up
                for piece in (text.encode(), *(change.text or b"" for change in changes)):
                    self._redactor.redact(piece, is_secret_output=prints_secret)
            return None
        content = own_output.without_handoffs(text).encode()
        head = f"{event_type} {tool} {stated_time} {message.error} ".encode()
        is_masked = any(self._redactor.redact_path(path) != path for path in paths)
        former = _digest(head, content, map(self._without_hashes, changes)) if is_masked else None
        key = None if message.key is None else _hash(f"{self._unit.source} {message.key}".encode())
        return NewEvent(
            event_type, memory.time, tool, call, called.is_shell, message.error, message.branch,
            message.copied, key, _digest(head, content, changes), memory.position,
            _line_number(message.line) or line, content, tuple(c for c in changes if c.path),
            message.abridged, former,
        ).redacted(self._redactor, prints_secret and text != message.command)  # fmt: skip

    def _without_hashes(self, change: NewChange) -> NewChange:
        """Masked as 0.1.0 did it, which took its digests afterwards."""
        mask = self._redactor.redact_value
        details = (
            change.details
            and msgspec.json.encode(mask(msgspec.json.decode(change.details))).decode()
        )
        return change._replace(path=mask(change.path), details=details)

    def part(self, session: SessionFields, events: list[NewEvent]) -> SessionPart:
        details = {name: getattr(session, name) for name in _DETAILS}
        # A number, which no redaction pattern can alter.
        details["born"] = session.born and _birth(session.born)
        details["started_at"] = _milliseconds(session.started_at) or None
        details["ended_at"] = _milliseconds(session.ended_at) or None
        project = session.project and (session.project.rstrip("/") or "/")
        is_path = project and "\0" not in project
        repository = _repository_of(self._caller, project) if is_path else None
        has_parent = session.relation and session.parent not in (None, "", session.id)
        kind = session.kind
        if not kind and events and events[0].position == 1 and events[0].type in ("note", "commit"):
            kind = "note" if events[0].type == "note" else "commit"
        is_ignored = self.rules.covers_session(self._unit.path, project, repository)
        self.memory.has_ignored |= is_ignored
        part = SessionPart(
            native_id=str(session.id),
            kind=kind,
            project=project or None,
            repository=repository,
            title=str(session.title or ""),
            parent=str(session.parent) if has_parent else None,
            relation=session.relation,
            details={name: value for name, value in details.items() if _is_stated(value)},
            events=events,
            is_ignored=is_ignored,
        ).redacted(self._redactor)
        secrets = tuple(self._redactor.found.items())
        self._redactor.found.clear()
        # Cut after redaction, since half a secret may not be recognised.
        title = " ".join((part.title or "").split())[:300] or None
        return part._replace(title=title, secrets=secrets)


def _change(record: FileRecord, folder: str, called_path: str | None) -> NewChange:
    details = dict(sorted(record.details.items()))
    if record.to:
        details["to"] = _absolute(record.to, folder)
    return NewChange(
        _absolute(record.path, folder) if record.path else called_path or "",
        record.action,
        msgspec.json.encode(details).decode() if details else None,
        None if record.old is None else record.old.encode(),
        None if record.text is None else record.text.encode(),
    )


def _digest(head: bytes, content: bytes, changes: Iterable[NewChange]) -> int:
    digest = xxhash.xxh3_64(head)
    digest.update(content)
    for change in changes:
        digest.update(f"{change.action} {change.path} {change.details}".encode())
        digest.update(change.old or b"")
        digest.update(change.text or b"")
    return _signed(digest.intdigest())


def _is_stated(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value not in (None, "")


def _absolute(path: str, folder: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def _milliseconds(moment: Moment) -> int:
    value = decoding.parse_time(moment) if isinstance(moment, str) else moment or 0
    return int(value) if 0 < value < LATEST_TIME else 0


def _birth(text: str) -> int:
    return _hash(text.encode()) >> 16


def _line_number(number: int | None) -> int | None:
    return number if number and number > 0 else None


def _hash(data: bytes) -> int:
    return _signed(xxhash.xxh3_64_intdigest(data))


def _signed(number: int) -> int:
    """SQLite's integers are signed."""
    return number - (1 << 63)
