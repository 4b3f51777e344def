"""Whether each source is being read."""

import os
from collections.abc import Iterator
from contextlib import suppress

from recall.health.finding import Finding
from recall.paths import abbreviate
from recall.sources.catalog import Catalog
from recall.sources.manifest import Plugin
from recall.sources.overview import SourceOverview, describe_places, describe_problem, overview
from recall.store import insights, units
from recall.store.database import Store
from recall.text import plural

_PROBLEMS_NAMED = 200  # for each source


def check(store: Store, catalog: Catalog) -> Iterator[Finding]:
    for path, reason in catalog.broken.items():
        yield Finding("fault", f"plugin {abbreviate(path)}", reason, "Mend or delete the file.")
    sources = overview(store, catalog)
    with_sessions = {source.name for source in sources if source.sessions}
    for source in sources:
        if not source.is_read:
            kept = plural(source.sessions, "session")
            yield Finding("note", source.name, f"not being read; {kept} kept")
            continue
        yield _summary(store, source, catalog.named(source.name), with_sessions)
        for problem in source.problems[:_PROBLEMS_NAMED]:
            yield Finding(
                "warning" if problem.bad_lines else "fault",
                source.name,
                describe_problem(problem),
                "The rest of the file is stored."
                if problem.bad_lines
                else "Remove the cause, then run `recall index`.",
            )
        if unnamed := source.problems[_PROBLEMS_NAMED:]:
            level = "warning" if all(problem.bad_lines for problem in unnamed) else "fault"
            yield Finding(level, source.name, f"and {plural(len(unnamed), 'more problem')}")  # type: ignore[arg-type]


def _summary(
    store: Store, source: SourceOverview, plugin: Plugin, with_sessions: set[str]
) -> Finding:
    places = describe_places(source.places)
    # Titles, notes or old prompts must not hide that the transcripts give nothing.
    barren = [path for path in units.barren_files(store, source.name) if _has_content(path)]
    if source.sessions and not barren:
        counts = f"{plural(source.sessions, 'session')} from {plural(source.files, 'file')}"
        return Finding("warning" if source.problems else "ok", source.name, counts)
    # The lists of insights stay when every page is gone.
    if not source.files or source.name == insights.SOURCE:
        return Finding("note", source.name, f"nothing in {places}")
    message = f"{plural(len(barren) or source.files, 'file')} in {places}, but no sessions"
    if not barren and plugin.yields_to in with_sessions:
        return Finding("note", source.name, f"{message} besides those of {plugin.yields_to}")
    if not barren and units.withholds_anything(store, source.name):
        return Finding("note", source.name, f"what is in {places} is purged or ignored")
    # An agent makes its database before the first chat.
    if not barren or plugin.readers[0].reads_database:
        return Finding("warning", source.name, message, "If it has chats, upgrade recall.")
    return Finding("fault", source.name, message, "The format may have changed: upgrade recall.")


def _has_content(path: str) -> bool:
    with suppress(OSError):
        return os.path.getsize(path) > 1
    return False
