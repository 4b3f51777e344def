"""Gathering what a plugin makes of one unit into batches for the store."""

import os
from collections.abc import Callable
from typing import Any

from recall.errors import PluginError
from recall.host.sandbox import Sandbox
from recall.ingest.messages import SessionFields, checked, messages_in
from recall.ingest.normalise import Memory, Normaliser
from recall.ingest.redaction import Redactor
from recall.sources.changes import Job
from recall.sources.side_files import SideFiles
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
        self.restarts = True
        self.line: int | None = None
        self.bad_lines = 0
        self.problem: str | None = None
        self._reader = job.plugin.readers[job.unit.reader]
        self._send = send
        self._parts: list[SessionPart] = []
        self._size = 0
        side_files = SideFiles(self._reader.side_files, job.unit.path, job.home)
        sandbox.handlers["read"] = lambda path, _: side_files.read(path)
        sandbox.handlers["emit"] = self.emit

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

    def events(self, session: SessionFields, returned: Any) -> list[NewEvent]:
        """The events for what a plugin's function returned."""
        events = []
        for message in messages_in(self.sandbox.to_python(returned)):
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
            session = checked(self.sandbox.to_python(session_table), SessionFields)
            self.add(session, self.events(session, messages))

    def note_bad_line(self, reason: str | PluginError) -> None:
        self.bad_lines += 1
        if self.problem is None:
            self.problem = self.redactor.redact_value(f"line {self.line}: {reason}")

    def flush(self, cursor: bytes | None, *, is_last: bool) -> None:
        batch = Batch(
            unit=self.job.unit,
            rank=self._reader.rank,
            plugin=self.job.plugin.digest,
            parts=self._parts,
            restarts=self.restarts,
            cursor=cursor,
            stamp=self.job.stamp if is_last else None,
            bad_lines=self.bad_lines,
            problem=self.problem,
        )
        self._send(batch)
        self._parts, self._size, self.restarts = [], 0, False
