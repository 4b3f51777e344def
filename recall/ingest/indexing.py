"""One run of indexing: walk the sources, have workers read what changed, and store it."""

from collections.abc import Container, Iterator
from contextlib import closing
from itertools import groupby
from typing import NamedTuple

from recall.errors import UsageError
from recall.filters import Filters
from recall.ingest.pool import Pool
from recall.progress import Observer
from recall.sources import catalog, changes, locations, survey
from recall.sources.catalog import Catalog
from recall.sources.changes import Job
from recall.sources.survey import Survey
from recall.store import keyword_index, source_state, units
from recall.store.connection import transaction
from recall.store.database import Store
from recall.store.incoming import Batch
from recall.store.scope import Scope
from recall.store.writer import Writer

_BYTES_PER_COMMIT = 12 << 20
_EVERY_UNIT = range(1 << 62)


class Request(NamedTuple):
    """What a run looks at. By default: whatever the cheap check shows to have changed."""

    thorough: bool = False  # walk every source in full
    retry: bool = False  # try again the files that could not be read
    reread: bool = False  # read every file from its start
    sources: tuple[str, ...] = ()
    project: str | None = None  # confines `reread`; a new file's project is known only once read


class Outcome(NamedTuple):
    catalog: Catalog
    files_read: int
    events_added: int


def run(store: Store, request: Request, observer: Observer) -> Outcome:
    """Needs the index lock."""
    with closing(Pool()) as pool:
        indexer = _Indexer(store, pool, observer)
        outcome = indexer.run(request)
        if source_state.take_request_to_read_again(store):
            outcome = indexer.run(Request(thorough=True, sources=request.sources))
    keyword_index.catch_up(store, observer)
    return outcome


def installed_plugins(store: Store) -> Catalog:
    with closing(Pool()) as pool:
        return catalog.load(store, pool.describe)


class _Indexer:
    def __init__(self, store: Store, pool: Pool, observer: Observer) -> None:
        self._store = store
        self._pool = pool
        self._observer = observer
        self._writer = Writer(store)
        self._files_read = 0

    def run(self, request: Request) -> Outcome:
        store = self._store
        previous, current = Survey.load(store), Survey()
        current.variables = previous.variables
        quiet = set() if request.thorough else previous.unchanged()
        # Until this run ends, a process that starts after a crash must look at everything.
        survey.forget(store)

        installed = catalog.load(store, self._pool.describe)
        known = [plugin.id for plugin in installed.plugins]
        if unknown := set(request.sources).difference(known):
            raise UsageError(
                f"there is no source {min(unknown)!r}. Choose from {', '.join(known)}."
            )
        current.watch(survey.SETUP, installed.seen)
        source_state.set_resume_templates(store, {p.id: p.resume for p in installed.plugins})
        for plugin in installed.plugins:
            locations.remember_variables(store, plugin)
            for name in locations.variables(plugin):
                current.note_variable(name)

        reread: Container[int] = _EVERY_UNIT if request.reread else ()
        if request.reread and request.project:
            reread = units.in_scope(store, Scope(store, Filters(project=request.project)))
        readers = [
            (reader.rank, plugin, number)
            for plugin in installed.plugins
            for number, reader in enumerate(plugin.readers)
        ]
        for _, same_rank in groupby(sorted(readers), key=lambda reader: reader[0]):
            jobs, gone = [], []
            for _, plugin, number in same_rank:
                name = f"{plugin.id}/{number}"
                if name in quiet:
                    current.watchlists[name] = previous.watchlists[name]
                elif request.sources and plugin.id not in request.sources:
                    current.watch(name, {}, lifetime=0)
                else:
                    found = changes.find(store, plugin, number, retry=request.retry, reread=reread)
                    current.watch(name, found.watched, found.watch_seconds)
                    jobs += found.jobs
                    gone += found.gone
            self._store_all(jobs, gone)
        current.save(store)
        return Outcome(installed, self._files_read, self._writer.added)

    def _store_all(self, jobs: list[Job], gone: list[int]) -> None:
        batches = self._with_progress(jobs)
        has_more = bool(jobs or gone)
        while has_more:
            with transaction(self._store.history):
                has_more = self._write_some(batches)
                if not has_more:
                    self._writer.mark_gone(gone)
                self._writer.settle()
            # Here rather than at the end, so that it overlaps with the workers' reading.
            keyword_index.catch_up(self._store, Observer())
        self._files_read += len(jobs)

    def _write_some(self, batches: Iterator[Batch]) -> bool:
        """Write about one commit's worth. Returns whether there may be more."""
        size = 0
        for batch in batches:
            self._writer.write(batch)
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
                self._observer.advance("Reading history", done, total)
