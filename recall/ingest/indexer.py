"""One run of indexing: walk the sources, have workers read what changed, and store it."""

from collections.abc import Container, Iterator
from contextlib import closing
from itertools import chain, groupby
from typing import NamedTuple

from recall import settings
from recall.errors import UsageError
from recall.filters import Filters
from recall.ingest.pool import Pool
from recall.privacy import ignore
from recall.sources import catalog, changes, locations, watchlist
from recall.sources.catalog import Catalog
from recall.sources.jobs import Changes, Job, Scan
from recall.sources.stamps import stamp_of_projects
from recall.sources.watchlist import Watchlists
from recall.store.database import Store
from recall.store.history import source_state, units
from recall.store.history.incoming import Batch
from recall.store.history.recognition import Recogniser
from recall.store.history.scope import Scope
from recall.store.history.writer import Writer
from recall.store.index import build
from recall.store.rewrite import scrub, wipe

_BYTES_PER_COMMIT = 12 << 20
_EVERY_UNIT = range(1 << 62)


class IndexRequest(NamedTuple):
    """What a run looks at. By default: whatever the cheap check shows to have changed."""

    thorough: bool = False  # walk every source in full
    retry: bool = False  # try again the files that could not be read
    reread: bool = False  # read every file from its start
    sources: tuple[str, ...] = ()
    project: str | None = None  # confines `reread`; a new file's project is known only once read


class IndexOutcome(NamedTuple):
    catalog: Catalog
    files_read: int
    events_added: int


def run(store: Store, request: IndexRequest) -> IndexOutcome:
    if settings.redaction_patterns(store.caller):
        from recall.privacy.redaction import user_patterns

        user_patterns(store.caller)  # a bad one stops the run, rather than failing on each file
    wipe.finish_or_notify(store)
    with closing(Pool(store.caller)) as pool:
        if not request.thorough:  # the cheap check has seen a change, and someone is waiting
            pool.warm_up()
        indexer = _Indexer(store, pool)
        outcome = indexer.run(request)
        if source_state.take_request_to_read_again(store):
            outcome = indexer.run(IndexRequest(thorough=True, sources=request.sources))
        if indexer.missed_projects():
            outcome = indexer.run(IndexRequest(sources=request.sources))
    scrub.spread_secrets(store)
    wipe.finish_or_notify(store)
    build.catch_up(store)
    return outcome


def installed_plugins(store: Store) -> Catalog:
    with closing(Pool(store.caller)) as pool:
        return catalog.load(store, pool.describe)


def _phase(scan: Scan) -> tuple[int, bool]:
    """Better readers go first, and those that need the known projects after their equals."""
    return scan.reader.rank, scan.reader.uses_projects


class _Indexer:
    def __init__(self, store: Store, pool: Pool) -> None:
        self._store = store
        self._pool = pool
        self._writer = Writer(store)
        self._recogniser = Recogniser(store)
        self._files_read = 0
        self._yielding: dict[str, str] = {}  # by source: the source that it yields to
        self._projects_used: list[str] | None = None

    def run(self, request: IndexRequest) -> IndexOutcome:
        store = self._store
        previous, current = Watchlists.load(store), Watchlists(store)
        current.variables = previous.variables
        unchanged = set() if request.thorough else previous.unchanged()
        # Until this run ends, a process that starts after a crash must look at everything.
        watchlist.forget(store)

        installed = catalog.load(store, self._pool.describe)
        for plugin in map(installed.named, request.sources):
            if plugin in installed.idle:
                raise UsageError(
                    f"{plugin.id} is not being read. Run `recall sources add {plugin.id}`."
                )
        current.watch(watchlist.SETUP, installed.seen)
        resumes = {plugin.id: plugin.resume for plugin in installed.plugins + installed.idle}
        source_state.set_resume_templates(store, resumes)
        self._yielding = {p.id: p.yields_to for p in installed.plugins if p.yields_to}
        for plugin in installed.plugins:
            locations.remember_variables(store, plugin)
            locations.remember_homes(store, plugin)
            for name in locations.variables(plugin):
                current.note_variable(name)

        reread: Container[int] = _EVERY_UNIT if request.reread else ()
        if request.reread and request.project:
            reread = units.in_scope(store, Scope(store, Filters(project=request.project)))
        scans = [
            Scan(store.caller, plugin, number, (), request.thorough, request.retry, reread)
            for plugin in installed.plugins
            for number in range(len(plugin.readers))
        ]
        self._projects_used = None
        for (_, uses_projects), group in groupby(sorted(scans, key=_phase), key=_phase):
            projects = source_state.worked_in(store) if uses_projects else []
            if uses_projects and self._projects_used is None:
                self._projects_used = projects
            found = {}
            for scan in group:
                # A new project gives the list a new name, under which nothing is unchanged.
                name = f"{scan.plugin.id}/{scan.number}/{stamp_of_projects(projects)}"
                if name in unchanged:
                    current.lists[name] = previous.lists[name]
                elif request.sources and scan.plugin.id not in request.sources:
                    current.watch(name, {}, lifetime=0)
                else:
                    scan = scan._replace(projects=projects)
                    found[name] = (scan, changes.find(store, scan))
            self._store_all([changed for _, changed in found.values()])
            for name, (scan, changed) in found.items():
                changes.watch_side_files(store, scan, changed)
                current.watch(name, changed.watched, changed.watch_seconds)
        if installed.seen.keys() >= ignore.remembered(store.caller).keys():  # else one is new
            current.save()
        return IndexOutcome(installed, self._files_read, self._writer.added)

    def missed_projects(self) -> bool:
        """Whether projects became known after the readers that use them had their turn."""
        if self._projects_used is None or not self._files_read:
            return False
        return self._projects_used != source_state.worked_in(self._store)

    def _store_all(self, found: list[Changes]) -> None:
        jobs = [job for changed in found for job in changed.jobs]
        gone = [unit for changed in found for unit in changed.gone]
        afterwards = [batch for changed in found for batch in changed.afterwards]
        if abandoned := [unit for changed in found for unit in changed.abandoned]:
            units.abandon(self._store.history, abandoned)
        batches = chain(self._with_progress(jobs), afterwards)
        has_more = bool(jobs or gone or afterwards)
        while has_more:
            with self._store.history.transaction():
                has_more = self._write_some(batches)
                if not has_more:
                    self._writer.mark_gone(gone)
                self._writer.settle()
            # Here rather than at the end, so that it overlaps with the workers' reading.
            build.catch_up(self._store, shows_progress=False)
        self._files_read += len({job.unit._replace(key="") for job in jobs})

    def _across_sources(self, batch: Batch) -> Batch:
        """Keep one session where two sources hold the same, whichever is read first."""
        for lesser, better in self._yielding.items():
            if batch.unit.source == lesser:
                batch = units.without_sessions_of(self._store.history, better, batch)
            elif batch.unit.source == better:
                units.take_over_sessions(self._store.history, lesser, batch)
        return batch

    def _write_some(self, batches: Iterator[Batch]) -> bool:
        """Write about one commit's worth. Returns whether there may be more."""
        size = 0
        for batch in batches:
            self._writer.write(self._across_sources(self._recogniser.batch(batch)))
            size += sum(len(event.text) + 200 for part in batch.parts for event in part.events)
            if size > _BYTES_PER_COMMIT:
                return True
        return False

    def _with_progress(self, jobs: list[Job]) -> Iterator[Batch]:
        done, total = 0, sum(job.size + 1 for job in jobs)
        for item in self._pool.read(jobs):
            if isinstance(item, Batch):
                yield item
            else:
                done += item.size + 1
                self._store.observer.advance("Reading history", done, total)
