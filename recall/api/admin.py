"""What `Recall` does to the store and to this machine. Heavy modules are imported on use."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Unpack

from recall import background_client, locks, processes, times
from recall.agents import resume
from recall.api.access import Facade
from recall.embedding import models
from recall.errors import RecallError, UsageError
from recall.filters import FilterOptions, Filters, parse_filters
from recall.ingest import freshness, indexer
from recall.results import RecoveredFile, Session, SourceInfo
from recall.sources import overview
from recall.sources.watchlist import Watchlists
from recall.store.history import sessions, units
from recall.store.index import build, vectors
from recall.version import __version__

if TYPE_CHECKING:
    from recall.agents.setup import SetupPlan, SetupStep
    from recall.maintenance.doctor import Finding
    from recall.maintenance.purge import PurgePlan
    from recall.store.rewrite.backups import ImportOutcome

_PROBLEMS_NAMED = 20
_MODEL_RETRY_SECONDS = 300


class Status(NamedTuple):
    version: str
    folder: str
    sessions: int
    events: int
    history_bytes: int
    search_bytes: int
    model: str
    vectors: int
    waiting: int
    background: int | None
    sources: list[SourceInfo]


class Indexed(NamedTuple):
    files_read: int
    events_added: int
    is_incomplete: bool  # a whole file or plugin could not be read


class SavedFile(NamedTuple):
    file: RecoveredFile  # still redacted
    has_secrets: bool  # but they were written
    backup: str | None


class Admin(Facade):
    def index(self, *, reset: bool, **options: Unpack[FilterOptions]) -> Indexed:
        """Check every file, and name what cannot be read."""
        filters = parse_filters(self._caller, options)
        with self._access.writing() as store:
            if reset:
                build.reset(store)
            request = indexer.IndexRequest(True, True, reset, filters.sources, filters.project)
            catalog, files_read, events_added = indexer.run(store, request)
            read = filters.sources or [plugin.id for plugin in catalog.plugins]
            problems = [found for found in units.problems(store) if found.source in read]
            for path, reason in catalog.broken.items():
                store.notice(f"skipped the plugin {self._caller.abbreviate(path)}: {reason}")
            for problem in problems[:_PROBLEMS_NAMED]:
                store.notice(overview.describe_problem(self._caller, problem))
            if len(problems) > _PROBLEMS_NAMED:
                store.notice(f"`recall doctor` names {len(problems) - _PROBLEMS_NAMED:,} more")
            if not sessions.any_stored(store):
                self._access.explain_emptiness(store)
        is_incomplete = bool(catalog.broken) or any(not problem.bad_lines for problem in problems)
        return Indexed(files_read, events_added, is_incomplete)

    def catch_up(self, *, thorough: bool = False, wait: float = locks.FOREVER) -> bool:
        """Store what is new, however long that takes. Returns whether there was anything."""
        with self._access.writing(wait) as store:
            if not thorough and freshness.is_current(store):
                return False
            added = indexer.run(store, indexer.IndexRequest(thorough)).events_added
        return bool(added) or not thorough

    def watched_paths(self) -> list[str]:
        with self._access.opened() as store:
            return [path for paths, *_ in Watchlists.load(store).lists.values() for path in paths]

    def model_in_use(self, first: models.Model | None = None) -> models.Model:
        with self._access.opened() as store:
            return models.in_use(self._caller, vectors.model_identity(store), first)

    def change_model(self) -> None:
        """Make the model that the caller names the store's. Another's vectors are dropped."""
        from recall.embedding import backlog

        with locks.hold(self._caller, "embed"), self._access.opened() as store:
            wanted = models.asked_for(self._caller, vectors.model_identity(store))
            backlog.change_model(store, wanted)

    def embed(
        self, first: models.Model | None = None, on_new_thread: Callable[[], None] | None = None
    ) -> None:
        """Work until nothing waits. Processes that do so take turns."""
        from concurrent.futures import ThreadPoolExecutor

        from recall.embedding import backlog

        done = 0
        with ThreadPoolExecutor(processes.core_count(), initializer=on_new_thread) as threads:
            while True:
                with locks.hold(self._caller, "embed"), self._access.opened() as store:
                    if (count := backlog.embed_next(store, first, threads)) is None:
                        break
                    done += count
                    total = done + vectors.backlog_size(store)
                    store.observer.advance("Learning meanings", done, total)

    def has_just_failed(self, model: models.Model) -> bool:
        with self._access.opened() as store:
            failure = vectors.model_failure(store, model.identity)
        return bool(failure and times.now() - failure[0] < _MODEL_RETRY_SECONDS * 1000)

    def derive_some(self) -> bool:
        """A little of what `errors` and `symbols` would derive when asked. False when done."""
        from recall.activity import failures, symbols

        with self._access.opened() as store:
            if not (store.writable and store.is_index_in_epoch()):
                return False
            kept = failures.derive_some(store, must=False)
            return bool(symbols.derive_some(store) if kept is None else kept)

    def require_writable(self) -> None:
        with self._access.opened() as store:
            store.require_writable()

    def watch(self, switch: bool | None) -> tuple[bool, background_client.ProcessState | None]:
        """Turn watching on or off, or neither. Returns whether it is on, and who is at it."""
        caller = self._caller
        if switch and not caller.allows_background:
            raise RecallError(
                "RECALL_BACKGROUND forbids the background process. Unset it, or run `recall serve`."
            )
        if switch:
            self.require_writable()
        if switch is not None:
            background_client.set_watching(caller, switch)
        if switch:
            background_client.ensure_running(caller)
        state = background_client.state(caller)
        if switch and not state:
            log = caller.data_path("recall.log")
            raise RecallError(f"the background process does not answer. See {log}.")
        return background_client.is_watching_on(caller), state

    def status(self) -> Status:
        with self._access.reading() as store:
            sources = overview.overview(store, indexer.installed_plugins(store))
            model = models.in_use(store.caller, vectors.model_identity(store))
            state = background_client.state(store.caller)
            return Status(
                version=__version__,
                folder=store.caller.data_path(),
                sessions=sum(source.sessions for source in sources),
                events=sum(source.events for source in sources),
                history_bytes=_size(store.history_path),
                search_bytes=_size(store.search_path),
                model=model.name,
                vectors=vectors.count(store) if vectors.has_any(store, model.identity) else 0,
                waiting=vectors.backlog_size(store),
                background=state and state.process,
                sources=sources,
            )

    def doctor(self, *, may_fix: bool) -> list["Finding"]:
        from recall.maintenance import doctor

        with self._access.explained():
            history = doctor.check_history(self._caller, may_fix)
        if history[0].level == "fault":
            return history
        with self._access.opened() as store:
            return history + doctor.run_all(store, may_fix)

    def purge(
        self,
        confirm: Callable[["PurgePlan"], bool],
        *,
        text: str | None,
        ignored: bool,
        secrets: bool,
        **options: Unpack[FilterOptions],
    ) -> bool | None:
        """Returns whether the last trace is gone from the disk too; None if `confirm` said no."""
        from recall.maintenance import purge

        filters = parse_filters(self._caller, options)
        # An unset shell variable must not widen a purge.
        for name, typed in options.items():
            if isinstance(typed, str) and not typed.strip(" ,"):
                raise UsageError(f"--{name} is empty. Give it a value, or leave it out.")
        if filters.types or filters.tool:
            raise UsageError("purge takes neither --type nor --tool. Name the events with --text.")
        if (filters != Filters() or text is not None) + ignored + secrets != 1:
            raise UsageError(
                "say what to forget: any of --session, --project, --source, --date, --since, "
                "--until and --text; or --ignored alone; or --secrets alone."
            )
        # The lock is held while asking, so that what goes is exactly what was shown.
        with self._access.writing() as store:
            # What is not yet read would otherwise arrive right after the purge.
            indexer.run(store, indexer.IndexRequest(thorough=True))
            if ignored or secrets:
                plan = purge.plan_for_ignored(store) if ignored else purge.plan_for_secrets(store)
            else:
                plan = purge.plan_for(store, filters, text)
            return purge.carry_out(store, plan) if confirm(plan) else None

    def export(self, path: str, *, may_replace: bool) -> tuple[int, int]:
        from recall.maintenance import backup

        with self._access.reading() as store:
            return backup.export(store, self._caller.absolute(path), may_replace)

    def import_from(
        self, path: str, confirm: Callable[["PurgePlan"], bool] = lambda _: False
    ) -> "ImportOutcome":
        """`confirm` says whether what another machine purged is to go here too."""
        from recall.maintenance import backup

        with self._access.writing() as store:
            return backup.import_from(store, self._caller.absolute(path), confirm)

    def save_file(
        self, path: str, output: str, *, force: bool, **options: Unpack[FilterOptions]
    ) -> SavedFile:
        from recall.recovery import files, saving

        with self._access.filtered(options) as (store, filters):
            history = files.Files(store, filters).find(path)
            content = files.require_content(history.recover(filters.until).public(self._caller))
            found = saving.with_secrets(
                store, history.path, filters.until, filters, history.aliases
            )
            has_secrets = found.content != content
            backup = saving.save(store, found, output, force=force, is_private=has_secrets)
        # The certainty is that of the saved text, which is not the redacted one.
        shown = found.public(self._caller).replace(content=None if has_secrets else content)
        return SavedFile(shown, has_secrets, backup)

    def resumption(self, session: str | Session) -> resume.Resumption:
        with self._access.reading() as store:
            stored, _ = self._access.locate(store, session)
            found = resume.prepare(store, stored)
            if found.session_id != stored.id:
                store.notice(f"that is a subagent, so this is its parent, {found.session_id}")
            return found

    def plan_setup(self, names: list[str], *, synthesis: bool, remove: bool) -> "SetupPlan":
        from recall.agents import setup

        agents = setup.choose_agents(self._caller, names, synthesis=synthesis, remove=remove)
        return setup.plan(self._caller, agents, remove=remove)

    def set_up(self, steps: list["SetupStep"]) -> int:
        """Returns how many of the steps could be made."""
        from recall.agents import setup

        made = 0
        for step in steps:
            try:
                setup.apply(self._caller, step)
                made += 1
            except RecallError as error:
                self._access.observer.notice(str(error))
        if made and not steps[0].is_removal and self._caller.allows_background:
            processes.start(self._caller, "_catch_up")  # ready for an agent's first search
        return made


def _size(database: str) -> int:
    return sum(map(os.path.getsize, filter(os.path.exists, (database, f"{database}-wal"))))
