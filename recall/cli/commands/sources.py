import argparse

from recall import locks
from recall.background import upkeep
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import RecallError, UsageError
from recall.ingest import indexing
from recall.paths import abbreviate, data_path
from recall.sources import choosing
from recall.sources.overview import SourceOverview, describe_places, describe_problem, overview
from recall.store.database import Store
from recall.text import plural, sanitise

_PROBLEMS_NAMED = 5


def arguments(parser: options.Parser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "add", "remove"), default="list")
    parser.add_argument("name", nargs="?", help="a source, such as claude, git or chatgpt")
    parser.add_argument("--dir", "--path", metavar="PATH", help="a folder or file to read as well")
    options.add_format(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> int:
    if args.action == "list":
        with terminal.current_store() as store:
            catalog = indexing.installed_plugins(store)
            found = overview(store, catalog, with_idle=True)
        wanted = catalog.named(args.name).id if args.name else None
        _print(args, terminal, [source for source in found if wanted in (None, source.name)])
        return 0
    if not args.name:
        raise UsageError(f"name a source: `recall sources {args.action} NAME`.")
    with writable_store() as store:
        plugin = indexing.installed_plugins(store).named(args.name)
        if args.action == "add":
            with locks.hold("index"):
                choosing.add(store, plugin, args.dir)
            return read_now(store, plugin.id, args, terminal)
        with locks.hold("index"):
            choosing.remove(store, plugin, args.dir)
    report_removal(plugin.id, args.dir)
    return 0


def writable_store() -> Store:
    store = Store()
    if not store.writable:
        raise RecallError(f"{data_path()} is read-only here. Do this where it can be written.")
    return store


def report_removal(source: str, place: str | None = None) -> None:
    what = f"{source} in {place}" if place else source
    print(sanitise(f"No longer reading {what}. What is stored stays; `recall purge` forgets it."))


def read_now(store: Store, name: str, args: argparse.Namespace, terminal: Terminal) -> int:
    """Read a source that was just added, and show what it gave. Returns the exit status."""
    with locks.hold("index"):
        # The other sources too, since they tell which projects there are.
        catalog = indexing.run(store, indexing.Request(retry=True), terminal).catalog
    (source,) = (found for found in overview(store, catalog) if found.name == name)
    _print(args, terminal, [source])
    for problem in source.problems[:_PROBLEMS_NAMED]:
        terminal.notice(describe_problem(problem))
    if not source.sessions:
        terminal.notice(
            f"found nothing to read yet. `recall sources add {name} --dir PATH` adds a place"
        )
    upkeep.hand_over(store)
    return 1 if source.problems and not source.sessions else 0


def _print(args: argparse.Namespace, terminal: Terminal, sources: list[SourceOverview]) -> None:
    def as_row(source: SourceOverview) -> output.Row:
        facts = source._asdict()
        return {
            "source": facts.pop("name"),
            "enabled": facts.pop("is_read"),
            **facts,
            "problems": list(map(describe_problem, source.problems)),
        }

    def as_text(source: SourceOverview) -> str:
        found = f"{plural(source.sessions, 'session')} in {plural(source.files, 'file')}"
        places = describe_places(source.places)
        if not source.is_read:
            found = f"off; {plural(source.sessions, 'session')} kept" if source.sessions else "off"
            places = f"to read it: recall sources add {source.name}"
        elif not (source.files or source.sessions):
            found = "nothing found"
        trouble = f"  ({plural(len(source.problems), 'problem')}: see `recall doctor`)"
        line = (
            f"{source.name:<14}{found:<32}{abbreviate(places)}{trouble if source.problems else ''}"
        )
        return sanitise(line) if source.sessions else terminal.paint(sanitise(line), "dim")

    output.print_list(args, terminal, sources, as_row, as_text)
