"""What a scan of a reader's files hands to the indexer."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from recall.caller import Caller
from recall.sources.manifest import Plugin, Reader
from recall.store.history.incoming import Batch, UnitName
from recall.store.history.units import Unit

NOT_UTF8 = "not UTF-8, so some characters were replaced"


class Job(NamedTuple):
    """One unit for a worker to read."""

    plugin: Plugin
    unit: UnitName
    home: str
    stamp: str
    size: int
    cursor: bytes | None
    depends: str | None = None  # what the reading up to the cursor depended on
    projects: Sequence[str] = ()
    is_redacted: bool = True  # False only for a reading that is not stored

    @property
    def reader(self) -> Reader:
        return self.plugin.readers[self.unit.reader]

    def without_events(self, cursor: bytes | None, problem: str | None) -> Batch:
        """A batch that only records the unit's state, and leaves its events as they are."""
        return Batch(
            self.unit, self.reader.rank, self.plugin.digest, parts=[], restarts=False,
            cursor=cursor, stamp=self.stamp, problem=problem, depends=self.depends, failed=True,
        )  # fmt: skip


class Scan(NamedTuple):
    """One look at a reader's files, and how thorough it is."""

    caller: Caller
    plugin: Plugin
    number: int
    projects: Sequence[str] = ()
    thorough: bool = True
    retry: bool = False  # give failed units another chance
    reread: Container[int] = ()  # units to read from their start

    @property
    def reader(self) -> Reader:
        return self.plugin.readers[self.number]

    def job(self, path: str, key: str, home: str, stamp: object, size: int) -> Job:
        name = UnitName(self.plugin.id, self.number, path, key)
        projects = self.projects if self.reader.uses_projects else ()
        return Job(self.plugin, name, home, str(stamp), size, None, None, projects)

    def must_restart(self, unit: Unit) -> bool:
        return unit.plugin != self.plugin.digest or unit.row in self.reread

    def is_due(self, unit: Unit) -> bool:
        """Whether it is to be read even if it has not changed."""
        return self.must_restart(unit) or unit.stamp is None or (self.retry and unit.has_failed)


class Changes:
    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.gone: list[int] = []
        self.abandoned: list[int] = []  # units in places no longer read
        self.afterwards: list[Batch] = []  # true only once the jobs are stored
        self.watched: dict[str, int] = {}
        self.watch_seconds = float("inf")
