"""Where each source looks and what it found there, for people."""

from typing import NamedTuple

from recall.paths import abbreviate
from recall.sources import locations
from recall.sources.catalog import Catalog
from recall.sources.survey import SETUP, Survey
from recall.store import sessions, units
from recall.store.database import Store
from recall.text import plural


class SourceOverview(NamedTuple):
    name: str
    places: list[str]
    files: int
    sessions: int
    events: int
    source_gone: int  # sessions that only recall still has
    problems: list[units.Problem]


def overview(store: Store, catalog: Catalog) -> list[SourceOverview]:
    """Every installed source, and every other of which something is stored."""
    counts = sessions.counts_by_source(store)
    problems = units.problems(store)
    places: dict[str, list[str]] = {name: [] for name in counts}
    for plugin in catalog.plugins:
        roots = [
            root for reader in plugin.readers for root in locations.roots(store, plugin, reader)
        ]
        places[plugin.id] = list(dict.fromkeys(root.home for root in roots))
    files = units.file_counts(store)
    return [
        SourceOverview(
            name,
            places[name],
            files.get(name, 0),
            *counts.get(name, (0, 0, 0)),
            [problem for problem in problems if problem.source == name],
        )
        for name in sorted(places)
    ]


def describe_problem(problem: units.Problem) -> str:
    skipped = f"skipped {plural(problem.bad_lines, 'line')}; " if problem.bad_lines else ""
    return f"{abbreviate(problem.path)} ({problem.source}): {skipped}{problem.message}"


def nothing_found(store: Store) -> str:
    """Names the first place in which each reader looked on the last run."""
    watchlists = Survey.load(store).watchlists
    firsts = [paths[0] for name, (paths, *_) in watchlists.items() if name != SETUP and paths]
    return f"no history found. Looked in {', '.join(dict.fromkeys(map(abbreviate, firsts)))}"
