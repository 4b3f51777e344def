"""Whether each source is being read."""

from collections.abc import Iterator

from recall.health.finding import Finding
from recall.paths import abbreviate
from recall.sources.catalog import Catalog
from recall.sources.overview import SourceOverview, describe_problem, overview
from recall.store.database import Store
from recall.text import plural


def check(store: Store, catalog: Catalog) -> Iterator[Finding]:
    for path, reason in catalog.broken.items():
        yield Finding("fault", f"plugin {abbreviate(path)}", reason, "Mend or delete the file.")
    for source in overview(store, catalog):
        yield _summary(source)
        for problem in source.problems:
            yield Finding(
                "warning" if problem.bad_lines else "fault",
                source.name,
                describe_problem(problem),
                "The rest of the file is stored."
                if problem.bad_lines
                else "Remove the cause, then run `recall index`.",
            )


def _summary(source: SourceOverview) -> Finding:
    places = ", ".join(map(abbreviate, source.places))
    if source.sessions:
        counts = f"{plural(source.sessions, 'session')} from {plural(source.files, 'file')}"
        return Finding("warning" if source.problems else "ok", source.name, counts)
    if source.files:
        message = f"{plural(source.files, 'file')} in {places}, but no sessions"
        return Finding(
            "fault", source.name, message, "The format may have changed: upgrade recall."
        )
    return Finding("note", source.name, f"nothing in {places}")
