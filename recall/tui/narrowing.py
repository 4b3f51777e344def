"""The choices of project, source and time, and the filters that they make."""

import os
from collections.abc import Callable
from typing import NamedTuple

from recall import times
from recall.filters import Filters, parse_filters
from recall.paths import abbreviate
from recall.projects import current_project
from recall.store import sessions
from recall.store.database import Store
from recall.store.scope import Scope
from recall.text import plural
from recall.tui.picker import Choice

_PERIODS = ("today", "yesterday", "last 7 days", "last 30 days", "last 90 days", "last year")


class Facet(NamedTuple):
    title: str
    choices: Callable[[], list[Choice]]
    narrowed: Callable[[Filters, str], Filters]
    read: Callable[[str], Choice] | None = None


def _projects() -> list[Choice]:
    with Store() as store:
        recent = sessions.recent(store, Scope(store, Filters(conversations_only=True)), -1)
    folders = dict.fromkeys(filter(None, (s.repository or s.project for s in recent)))
    try:
        here = current_project()
    except FileNotFoundError:  # the working folder has been deleted
        here = None
    ordered = sorted(folders, key=lambda folder: folder != here)
    named = [Choice(_name(folder), folder, abbreviate(folder)) for folder in ordered]
    return [Choice("all projects", ""), *named]


def _name(project: str) -> str:
    return os.path.basename(project) or project


def _sources() -> list[Choice]:
    with Store() as store:
        counts = sessions.counts_by_source(store)
    named = [Choice(name, name, plural(count[0], "session")) for name, count in counts.items()]
    return [Choice("all sources", ""), *named]


def _periods() -> list[Choice]:
    return [Choice("any time", ""), *(Choice(period, period) for period in _PERIODS)]


def _during(filters: Filters, typed: str) -> Filters:
    if typed in _PERIODS[2:-1]:
        typed = typed.removeprefix("last ")
    since, _, until = (part.strip() for part in typed.partition(".."))
    span = parse_filters(since=since, until=since if typed == "yesterday" else until)
    return filters._replace(since=span.since, until=span.until)


FACETS = {
    "project": Facet(
        "Project",
        _projects,
        lambda filters, project: filters._replace(project=project or None),
        lambda typed: Choice(typed, typed, "as a path or glob"),
    ),
    "source": Facet(
        "Source", _sources, lambda filters, name: filters._replace(sources=tuple(name.split()))
    ),
    "time": Facet(
        "Time, or type 3d, 2026-01-11 or FROM..TO",
        _periods,
        _during,
        lambda typed: Choice(typed if ".." in typed else f"since {typed}", typed),
    ),
}


def describe(filters: Filters) -> list[str]:
    """A few words for each filter that is set."""
    words = [_name(filters.project or ""), *filters.sources, *filters.kinds, *filters.types]
    words += [filters.tool or "", filters.session or ""]
    for name, moment in (("since", filters.since), ("until", filters.until)):
        words.append("" if moment is None else f"{name} {times.short(moment)[:10]}")
    return list(filter(None, words))
