"""What a plugin can ask for while it reads a unit: side files, queries and the known projects."""

import json
import os
from collections.abc import Callable
from typing import Any

from recall.errors import PluginError
from recall.host.sandbox import Sandbox
from recall.sources.jobs import Job
from recall.sources.side_files import PROJECTS, SideFiles, stamp_of_projects
from recall.store.foreign import ForeignDatabase

# Opening a file takes about as long as reading this much of it.
_OPENING_BYTES = 8 << 10


class UnitAccess:
    """The plugin gets more time for each thing that it reads, but only the first time."""

    def __init__(self, job: Job, sandbox: Sandbox) -> None:
        self._job = job
        self._sandbox = sandbox
        self._side_files = SideFiles(job.reader.side_files, job.unit.path, job.home)
        self._database: ForeignDatabase | None = None
        self._credited: set[int] = set()
        self._query_credit = 0

    def functions(self) -> dict[str, Callable[[Any, Any, Any], Any]]:
        return {
            "read": lambda path, *_: self._read(path, is_watched=True),
            "peek": lambda path, *_: self._read(path, is_watched=False),
            "list": lambda folder, *_: self._list(folder),
            "query": self._query,
            "projects": lambda *_: list(map(os.fsencode, self._job.projects)),
            "no_project": lambda *_: self._wait_for_projects(),
        }

    @property
    def database(self) -> ForeignDatabase:
        if not self._job.reader.reads_database:
            raise PluginError("this reader's file is not a database")
        if self._database is None:
            self._database = ForeignDatabase(self._job.unit.path, self._job.reader.tables)
            self._query_credit = 2 * self._database.size
        return self._database

    def go_on(self) -> None:
        """The reading continues an earlier one, and so rests on what that did."""
        self._side_files.rested_on |= json.loads(self._job.depends or "{}")

    def depends(self) -> str | None:
        # A keyed unit changes with its `stamp` query alone.
        if self._job.reader.keys or not self._side_files.rested_on:
            return None
        return json.dumps(self._side_files.rested_on)

    def close(self) -> None:
        if self._database:
            self._database.close()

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
        database = ForeignDatabase(path, self._job.reader.tables)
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
            self._side_files.rested_on[PROJECTS] = stamp_of_projects(self._job.projects)
