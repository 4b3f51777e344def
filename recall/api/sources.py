"""What `Recall` reads from: listing, adding and removing sources and their plugins."""

import os
from contextlib import closing
from typing import Any, NamedTuple

from recall import times
from recall.api.access import Facade
from recall.errors import PluginError
from recall.filters import source_name
from recall.ingest import indexer, unstored
from recall.ingest.pool import Pool
from recall.paths import bundled_path
from recall.results import Result, SourceInfo
from recall.sources import manage, overview
from recall.sources.catalog import is_bundled
from recall.sources.manifest import Plugin
from recall.store.history import source_state
from recall.store.history.incoming import NewEvent


class PluginInfo(Result):
    FIELDS = "id state bundled path description"

    id: str
    state: str  # on, off, unused or broken
    bundled: bool
    path: str
    description: str


class Installed(NamedTuple):
    source: str
    reach: list[str]  # all that it can read
    resume: str | None


class Tried(NamedTuple):
    sessions: list[dict[str, Any]]
    problems: list[str]
    files_read: int
    files_found: int


class Sources(Facade):
    def describe(self, name: str | None) -> list[SourceInfo]:
        with self._access.reading() as store:
            catalog = indexer.installed_plugins(store)
            found = overview.overview(store, catalog, with_idle=True)
        wanted = catalog.named(name).id if name else None
        return [source for source in found if wanted in (None, source.source)]

    def add(self, name: str, place: str | None) -> str:
        """Returns the source's proper name."""
        with self._access.writing() as store:
            plugin = indexer.installed_plugins(store).named(name)
            manage.add(store, plugin, place)
        return plugin.id

    def remove(self, name: str, place: str | None) -> str:
        with self._access.writing() as store:
            plugin = indexer.installed_plugins(store).named(name)
            manage.remove(store, plugin, place)
        return plugin.id

    def read_now(self, name: str) -> SourceInfo:
        with self._access.writing() as store:
            # The other sources too, since they say which projects there are.
            catalog = indexer.run(store, indexer.IndexRequest(retry=True)).catalog
            return next(s for s in overview.overview(store, catalog) if s.source == name)

    def plugins(self) -> list[PluginInfo]:
        with self._access.opened() as store:
            catalog = indexer.installed_plugins(store)
        states = {p.path: "on" for p in catalog.plugins} | {p.path: "off" for p in catalog.idle}
        found = [
            (p.id, states.get(p.path, "unused"), is_bundled(p), p.path, p.description)
            for p in manage.everything(catalog)
        ]
        for path, reason in catalog.broken.items():
            found.append(
                (os.path.basename(path).removesuffix(".lua"), "broken", False, path, reason)
            )
        return [
            PluginInfo(id=name, state=state, bundled=bundled, path=path, description=about)
            for name, state, bundled, path, about in found
        ]

    def install(self, typed: str, *, replace: bool) -> Installed:
        with self._access.writing() as store:
            catalog = indexer.installed_plugins(store)
            if _is_file(typed):
                with closing(Pool(self._caller)) as pool:
                    plugin = self._load(pool, typed)
            else:
                name = catalog.named(typed).id
                # Without --replace the name means the bundled plugin, and with it the user's own.
                same_name = [plugin for plugin in manage.everything(catalog) if plugin.id == name]
                plugin = max(same_name, key=lambda plugin: is_bundled(plugin) != replace)
            if _is_file(typed) or replace:
                path = manage.install(store, catalog, plugin, replace=replace)
                store.notice(f"installed {plugin.id} as {self._caller.abbreviate(path)}")
            else:
                if is_bundled(plugin):
                    source_state.choose(store, "replacement", plugin.id, None)
                manage.add(store, plugin, None)
        return Installed(plugin.id, manage.reach(plugin), plugin.resume)

    def uninstall(self, typed: str) -> str | None:
        """Returns where the user's plugin of this name was set aside; None if there is none."""
        with self._access.writing() as store:
            name = source_name(os.path.basename(typed))
            return manage.uninstall(store, indexer.installed_plugins(store), name)

    def scaffold(self, name: str) -> str:
        with self._access.writing() as store:
            return manage.scaffold(store, indexer.installed_plugins(store), name)

    def try_plugin(self, typed: str, sample: str | None, limit: int) -> Tried:
        caller, file_name = self._caller, f"{source_name(typed)}.lua"
        named = [place("plugins", file_name) for place in (caller.config_path, bundled_path)]
        path = next(filter(os.path.isfile, [] if _is_file(typed) else named), typed)
        with closing(Pool(caller, shows_prints=True)) as pool:
            plugin, sample = self._load(pool, path), sample and manage.existing(caller, sample)
            trial = unstored.try_plugin(caller, pool, plugin, sample, limit)
        rows = [
            {
                "id": f"{plugin.id}:{part.native_id}",
                "kind": part.kind or "session",
                **{
                    name: getattr(part, name) for name in ("project", "title", "parent", "relation")
                },
                "events": list(map(self._event_row, part.events)),
            }
            for part in trial.sessions
        ]
        problems = [overview.describe_problem(caller, problem) for problem in trial.problems]
        return Tried(rows, problems, trial.units_read, trial.units_found)

    def _event_row(self, event: NewEvent) -> dict[str, Any]:
        return {
            "type": event.type,
            "time": times.iso(times.local(self._caller, event.time)),
            "tool": event.tool,
            "error": event.error,
            "line": event.line,
            "text": event.text.decode(errors="replace"),
            "files": [{"action": change.action, "path": change.path} for change in event.changes],
        }

    def _load(self, pool: Pool, typed: str) -> Plugin:
        path = manage.existing(self._caller, typed)
        try:
            return pool.describe(path)
        except PluginError as error:
            raise PluginError(f"{self._caller.abbreviate(path)} cannot be used: {error}") from error


def _is_file(typed: str) -> bool:
    return typed.lower().endswith(".lua") or "/" in typed
