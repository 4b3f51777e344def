import argparse

from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.health import status
from recall.paths import abbreviate
from recall.sources.catalog import Catalog
from recall.store.database import Store
from recall.text import plural, sanitise


def arguments(parser: options.Parser) -> None:
    options.add_format(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    from recall.ingest.indexing import installed_plugins

    with terminal.current_store() as store:
        print_status(store, installed_plugins(store), args.format)


def print_status(store: Store, catalog: Catalog, output_format: str) -> None:
    facts = status.gather(store, catalog)
    sources = [
        {
            "source": source.name,
            "files": source.files,
            "sessions": source.sessions,
            "events": source.events,
            "source_gone": source.source_gone,
        }
        for source in facts.sources
        if source.files or source.sessions
    ]
    if output_format != "table":
        totals = {name: value for name, value in facts._asdict().items() if name != "sources"}
        output.print_rows(output_format, sources, totals)
        return
    for row in sources:
        print(
            f"{row['source']:<12}{row['sessions']:>8,} sessions{row['events']:>11,} events"
            f"{row['source_gone']:>8,} kept after their files went"
        )
    background = f"running as process {facts.background}" if facts.background else "not running"
    print(
        sanitise(
            f"store       {abbreviate(facts.folder)}: history {facts.history_bytes / 1e6:.1f} MB, "
            f"search {facts.search_bytes / 1e6:.1f} MB\n"
            f"meaning     {facts.model}: {plural(facts.vectors, 'vector')}, "
            f"{plural(facts.waiting, 'message')} waiting\n"
            f"background  {background}"
        )
    )
