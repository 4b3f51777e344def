"""Gathering what a plugin makes of one unit into batches for the store."""

import os
from collections.abc import Callable
from typing import Any

from recall.host.sandbox import Sandbox
from recall.ingest.messages import SessionFields, checked, messages_in
from recall.ingest.normalise import Memory, Normaliser
from recall.ingest.redaction import Redactor
from recall.ingest.unit_access import UnitAccess
from recall.sources.jobs import Job
from recall.store.incoming import Batch, NewEvent, SessionPart

_BATCH_BYTES = 1 << 20
_EVENT_OVERHEAD = 200


class UnitReading:
    def __init__(
        self,
        job: Job,
        sandbox: Sandbox,
        redactor: Redactor,
        modified: int,
        send: Callable[[Batch], None],
    ) -> None:
        self.job = job
        self.sandbox = sandbox
        self.redactor = redactor
        self.modified = modified
        self.normaliser = Normaliser(job.unit.source, redactor, modified, Memory())
        self.access = UnitAccess(job, sandbox)
        self.restarts = True
        self.line: int | None = None
        self.bad_lines = 0
        self.problem: str | None = None
        # The first contract had fewer fields, so its plugins may use the newer names otherwise.
        self.is_lenient = not job.plugin.homes and job.reader.kind in ("line", "file", "kv")
        self._send = send
        self._parts: list[SessionPart] = []
        self._size = 0
        sandbox.handlers = self.access.functions() | {
            "emit": lambda session, messages, _: self.emit(session, messages),
            "skip": lambda reason, *_: self.note_bad_line(str(reason)[:300]),
        }

    @property
    def is_full(self) -> bool:
        return self._size > _BATCH_BYTES

    def file_fields(self) -> dict[str, Any]:
        """What a plugin is told about the file."""
        path = os.fsencode(self.job.unit.path)
        name = os.path.basename(path)
        return {
            "path": path,
            "name": name,
            "basename": os.path.splitext(name)[0],
            "dir": os.path.dirname(path),
            "home": os.fsencode(self.job.home),
            "mtime": self.modified,
        }

    def session(
        self, table: Any, names: tuple[str, ...] = SessionFields.__struct_fields__
    ) -> SessionFields:
        """Of a Lua table, the fields that describe a session. The rest is the plugin's own."""
        plain = self.sandbox.scalars(table, names)
        # In Lua, `a and b` gives false where Python would have None.
        plain = {name: v for name, v in plain.items() if v is not False or name == "resumable"}
        return checked(plain, SessionFields, self.is_lenient)

    def events(self, session: SessionFields, returned: Any) -> list[NewEvent]:
        """The events for what a plugin's function returned."""
        events = []
        for message in messages_in(self.sandbox.to_python(returned), self.is_lenient):
            if event := self.normaliser.event(message, session, self.line):
                events.append(event)
                self._size += _EVENT_OVERHEAD + len(event.text)
                self._size += sum(len(change.text or b"") for change in event.changes)
        return events

    def add(self, session: SessionFields, events: list[NewEvent]) -> None:
        if session.id in (None, ""):
            return
        part = self.normaliser.part(session, events)
        if self._parts and self._parts[-1][:-1] == part[:-1]:
            self._parts[-1].events.extend(events)
        else:
            self._parts.append(part)

    def emit(self, session_table: Any, messages: Any) -> None:
        """Take a session and its messages, as Lua tables."""
        if session_table:
            session = self.session(session_table)
            self.add(session, self.events(session, messages))

    def take(self, returned: Any, default_id: str | None = None) -> None:
        """Take the `session, messages` that a function returned. No messages, no session."""
        if isinstance(returned, tuple) and returned[0]:
            session = self.session(returned[0])
            session.id = default_id if session.id in (None, "") else session.id
            self.normaliser.memory = Memory()
            if events := self.events(session, returned[1]):
                self.add(session, events)
        if self.is_full:
            self.flush(None, is_last=False)

    def note_bad_line(self, reason: object) -> None:
        self.bad_lines += 1
        if self.problem is None:
            place = f"line {self.line}: " if self.line else ""
            self.problem = self.redactor.redact_value(f"{place}{reason}")

    def flush(self, cursor: bytes | None, *, is_last: bool) -> None:
        batch = Batch(
            unit=self.job.unit,
            rank=self.job.reader.rank,
            plugin=self.job.plugin.digest,
            parts=self._parts,
            restarts=self.restarts,
            cursor=cursor,
            stamp=self.job.stamp if is_last else None,
            bad_lines=self.bad_lines,
            problem=self.problem,
            depends=self.access.depends(),
        )
        self._send(batch)
        self._parts, self._size, self.restarts = [], 0, False
