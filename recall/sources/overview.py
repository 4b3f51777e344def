"""Where each source looks and what it found there, for people."""

import os

from recall.caller import Caller
from recall.results import SourceInfo
from recall.sources import locations
from recall.sources.catalog import Catalog
from recall.sources.jobs import NOT_UTF8
from recall.sources.locations import ANYWHERE
from recall.sources.manifest import PROJECT, STORE, Plugin
from recall.store.database import Store
from recall.store.history import sessions, units
from recall.text import plural

KNOWN_PROJECTS = "each known project"
_PLACES_NAMED = 12


def overview(store: Store, catalog: Catalog, *, with_idle: bool = False) -> list[SourceInfo]:
    """Every source that is read, and every other of which something is stored."""
    counts = sessions.counts_by_source(store)
    problems = units.problems(store)
    idle = [plugin.id for plugin in catalog.idle] if with_idle else []
    places = {plugin.id: places_of(store, plugin) for plugin in catalog.plugins}
    files = units.file_counts(store)
    found = []
    for name in sorted({*places, *counts, *idle}):
        own, (stored, events, gone) = places.get(name, []), counts.get(name, (0, 0, 0))
        named = [describe_problem(store.caller, p) for p in problems if p.source == name]
        found.append(
            SourceInfo(
                source=name, enabled=name in places, places=own, files=files.get(name, 0),
                where=_describe_places(store.caller, own), sessions=stored, events=events,
                source_gone=gone, problems=named if name in places else [],
            )
        )  # fmt: skip
    return found


def places_of(store: Store, plugin: Plugin) -> list[str]:
    """Those that exist first."""
    places = locations.places(store, plugin, ())
    whole = places._replace(added=[place for place in places.added if not place.endswith(ANYWHERE)])
    roots = [root for reader in plugin.readers for root in locations.roots(plugin, reader, whole)]
    homes = [root.home for root in roots if root.home != store.caller.data_path()]
    homes += [place.removesuffix(ANYWHERE) for place in places.added if place.endswith(ANYWHERE)]
    own = [root for reader in plugin.readers for root in reader.roots] if places.own else []
    homes += [
        root.replace(STORE, store.caller.data_path()) for root in own if root.startswith(STORE)
    ]
    homes = sorted(dict.fromkeys(homes), key=lambda home: not os.path.exists(home))
    return homes + ([KNOWN_PROJECTS] if PROJECT in "".join(own) else [])


def _describe_places(caller: Caller, places: list[str]) -> str:
    """Of the many folders that an editor may use, those in use say enough."""
    present = [place for place in places if place == KNOWN_PROJECTS or os.path.exists(place)]
    shown = present or places[:1]
    rest = "" if present or len(places) < 2 else f" and {plural(len(places) - 1, 'other place')}"
    return ", ".join(map(caller.abbreviate, shown)) + rest if shown else "no place yet"


def describe_problem(caller: Caller, problem: units.ReadProblem) -> str:
    is_skipped = problem.bad_lines and not problem.message.endswith(NOT_UTF8)
    skipped = f"skipped {plural(problem.bad_lines, 'line')}; " if is_skipped else ""
    return f"{caller.abbreviate(problem.path)} ({problem.source}): {skipped}{problem.message}"


def nothing_found(store: Store, catalog: Catalog) -> str:
    """Names the first place of each source."""
    firsts = [places_of(store, plugin)[:1] for plugin in catalog.plugins]
    named = [
        store.caller.abbreviate(place)
        for first in firsts
        for place in first
        if place != KNOWN_PROJECTS
    ]
    return (
        f"no history found. Looked in {', '.join(named[:_PLACES_NAMED])}. "
        "`recall sources` lists every place, and adds others"
    )
