"""Reading one unit: what the plugin may ask for, and gathering what it gives into batches."""

import json
import os
import stat
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from recall.caller import Caller
from recall.errors import LockedError, PluginError
from recall.paths import is_within
from recall.privacy.masking import Masker
from recall.sources import stamps
from recall.sources.jobs import Job
from recall.sources.sqlite import AgentDatabase
from recall.sources.stamps import PROJECTS, stamp_of_projects
from recall.store.history.incoming import Batch, NewEvent, SessionPart
from recall.worker.messages import SessionFields, checked, messages_in
from recall.worker.normalise import Normaliser
from recall.worker.sandbox import Sandbox

_BATCH_BYTES = 1 << 20
_EVENT_OVERHEAD = 200

_MAX_BYTES = 64 << 20

# Opening a file takes about as long as reading this much of it.
_OPENING_BYTES = 8 << 10


class UnitReading:
    def __init__(
        self,
        caller: Caller,
        job: Job,
        sandbox: Sandbox,
        redactor: Masker,
        modified: int,
        send: Callable[[Batch], None],
    ) -> None:
        self.caller = caller
        self.job = job
        self.sandbox = sandbox
        self.redactor = redactor
        self.modified = modified
        self.normaliser = Normaliser(caller, job.unit, redactor, modified)
        self.access = UnitAccess(caller, job, sandbox)
        self.restarts = True
        self.line: int | None = None
        self.bad_lines = 0
        self.problem: str | None = None
        # Plugins written for pratikgajjar/recall may use our further field names for other things.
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
        if self._parts and self._parts[-1]._replace(events=events) == part:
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
            self.normaliser.start_session()
            events = self.events(session, returned[1])
            if events or self.normaliser.rules.covers_project(session.project):
                self.add(session, events)
        if self.is_full:
            self.flush(None, is_last=False)

    def note_bad_line(self, reason: object) -> None:
        self.bad_lines += 1
        if self.problem is None:
            place = f"line {self.line}: " if self.line else ""
            self.problem = self.redactor.redact_value(f"{place}{reason}")

    def flush(self, cursor: bytes | None, *, is_last: bool) -> None:
        normaliser = self.normaliser
        self.access.require_unlocked()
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
            ignored_by=frozenset(normaliser.rules.files_met)
            if normaliser.memory.has_ignored
            else None,
        )
        self._send(batch)
        self._parts, self._size, self.restarts = [], 0, False


class SideFiles:
    def __init__(self, patterns: list[str], path: str, home: str) -> None:
        self.depends_on: dict[str, int] = {}  # a change in any has the unit read again
        self._patterns: list[tuple[str, list[str]]] = []
        for pattern in patterns:
            place, *names = pattern.split("/")
            folder = home if place == "{home}" else os.path.dirname(path)
            while names and names[0] == "..":
                folder = os.path.dirname(folder)
                del names[0]
            self._patterns.append((folder.rstrip("/"), names))

    def declared(self, path: Any, *, as_folder: bool = False) -> str | None:
        """The path in its plain form, if the manifest names it or, for a folder, what it holds."""
        if not isinstance(path, str) or "\0" in path:
            return None
        path = os.path.normpath(path)
        for folder, wanted in self._patterns:
            names = path[len(folder) :].split("/")[1:]
            fits = len(names) < len(wanted) if as_folder else len(names) == len(wanted)
            if fits and is_within(path, folder) and all(map(fnmatchcase, names, wanted)):
                return str(path)
        return None

    def read(self, path: Any, *, is_watched: bool) -> bytes | None:
        """The file's content; None if it is missing or not declared."""
        if not (path := self.declared(path)):
            return None
        if is_watched:
            self.depends_on[path] = stamps.of_path(path)
        try:
            # A link could lead anywhere, and a pipe would never end.
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                status = os.fstat(file.fileno())
                is_regular = stat.S_ISREG(status.st_mode)
                return file.read(min(status.st_size + 1, _MAX_BYTES)) if is_regular else None
        except OSError:
            return None

    def names(self, folder: Any) -> list[bytes]:
        """The declared files and folders in a folder, sorted."""
        if not (folder := self.declared(folder, as_folder=True)):
            return []
        self.depends_on[folder] = stamps.settled(folder)
        try:
            paths = [f"{folder}/{name}" for name in sorted(os.listdir(folder))]
        except OSError:
            return []
        return [
            os.fsencode(os.path.basename(path))
            for path in paths
            if self.declared(path) or self.declared(path, as_folder=True)
        ]


class UnitAccess:
    """The plugin gets more time for each thing that it reads, but only the first time."""

    def __init__(self, caller: Caller, job: Job, sandbox: Sandbox) -> None:
        self._caller = caller
        self._job = job
        self._sandbox = sandbox
        self._side_files = SideFiles(job.reader.side_files, job.unit.path, job.home)
        self._database: AgentDatabase | None = None
        self._credited: set[int] = set()
        self._query_credit = 0
        self._locked: LockedError | None = None

    def functions(self) -> dict[str, Callable[[Any, Any, Any], Any]]:
        return {
            "read": lambda path, *_: self._read(path, is_watched=True),
            "peek": lambda path, *_: self._read(path, is_watched=False),
            "list": lambda folder, *_: self._list(folder),
            "query": self._noting_locks,
            "projects": lambda *_: list(map(os.fsencode, self._job.projects)),
            "no_project": lambda *_: self._wait_for_projects(),
        }

    @property
    def database(self) -> AgentDatabase:
        if not self._job.reader.reads_database:
            raise PluginError("this reader's file is not a database")
        if self._database is None:
            self._database = AgentDatabase(
                self._caller, self._job.unit.path, self._job.reader.tables
            )
            self._query_credit = 2 * self._database.size
        return self._database

    def go_on(self) -> None:
        """The reading continues an earlier one, and so depends on what that did."""
        self._side_files.depends_on |= json.loads(self._job.depends or "{}")

    def depends(self) -> str | None:
        # A keyed unit changes with its `stamp` query alone.
        if self._job.reader.keys or not self._side_files.depends_on:
            return None
        return json.dumps(self._side_files.depends_on)

    def close(self) -> None:
        if self._database:
            self._database.close()
        self.require_unlocked()

    def require_unlocked(self) -> None:
        """A query that met a lock postpones the whole unit, even if the plugin caught the error."""
        if self._locked:
            raise self._locked

    def _noting_locks(self, *query: Any) -> list[dict[str, Any]]:
        self.require_unlocked()
        try:
            return self._query(*query)
        except LockedError as error:
            self._locked = error
            raise

    def _read(self, path: Any, *, is_watched: bool) -> bytes | None:
        content = self._side_files.read(path, is_watched=is_watched)
        if content is not None:
            self._credit(os.path.normpath(path), len(content) + _OPENING_BYTES)
        return content

    def _list(self, folder: Any) -> list[bytes]:
        names = self._side_files.names(folder)
        if names:
            self._credit(os.path.normpath(folder), _OPENING_BYTES + sum(map(len, names)))
        return names

    def _query(self, sql: Any, values: Any, side_file: Any) -> list[dict[str, Any]]:
        values = self._sandbox.to_python(values) or None
        if side_file is None:
            records, size = self.database.records(sql, values)
            size = min(size, self._query_credit)
            self._query_credit -= size if self._credit(repr((sql, values)), size) else 0
            return records
        path = self._side_files.declared(side_file)
        if not path or not os.path.isfile(path) or os.path.islink(path):
            return []
        database = AgentDatabase(self._caller, path, self._job.reader.tables)
        try:
            records, size = database.records(sql, values)
        finally:
            database.close()
        self._credit(path, min(size, database.size) + _OPENING_BYTES)
        return records

    def _credit(self, what: str, size: int) -> bool:
        is_new = hash(what) not in self._credited
        if is_new:
            self._credited.add(hash(what))
            self._sandbox.allowance.extend(size)
        return is_new

    def _wait_for_projects(self) -> None:
        if self._job.reader.uses_projects:
            self._side_files.depends_on[PROJECTS] = stamp_of_projects(self._job.projects)
