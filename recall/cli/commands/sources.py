import argparse

from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.results import SourceInfo
from recall.text import plural, sanitise

_PROBLEMS_NAMED = 5


def sources_arguments(parser: options.Parser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "add", "remove"), default="list")
    parser.add_argument("name", nargs="?", help="a source, such as claude, git or chatgpt")
    parser.add_argument("--dir", "--path", metavar="PATH", help="a folder or file to read as well")
    options.add_format(parser)


def run_sources(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    if args.action == "list":
        _print(args, terminal, history.sources.describe(args.name))
    elif not args.name:
        raise UsageError(f"name a source: `recall sources {args.action} NAME`.")
    elif args.action == "add":
        return read_now(history, history.sources.add(args.name, args.dir), args, terminal)
    else:
        remove(history, args.name, args.dir)
    return 0


def remove(history: Recall, name: str, place: str | None) -> None:
    what = history.sources.remove(name, place) + (f" in {place}" if place else "")
    print(sanitise(f"No longer reading {what}. What is stored stays; `recall purge` forgets it."))


def read_now(history: Recall, name: str, args: argparse.Namespace, terminal: Terminal) -> int:
    """Read a source that was just added, and show what it gave. Returns the exit status."""
    source = history.sources.read_now(name)
    _print(args, terminal, [source])
    for problem in source.problems[:_PROBLEMS_NAMED]:
        terminal.notice(problem)
    if not source.sessions:
        terminal.notice(
            f"found nothing to read yet. `recall sources add {name} --dir PATH` adds a place"
        )
    return 1 if source.problems and not source.sessions else 0


def _print(args: argparse.Namespace, terminal: Terminal, sources: list[SourceInfo]) -> None:

    def as_text(source: SourceInfo) -> str:
        found = f"{plural(source.sessions, 'session')} in {plural(source.files, 'file')}"
        places = source.where
        if not source.enabled:
            found = f"off; {plural(source.sessions, 'session')} kept" if source.sessions else "off"
            places = f"to read it: recall sources add {source.source}"
        elif not (source.files or source.sessions):
            found = "nothing found"
        trouble = f"  ({plural(len(source.problems), 'problem')}: see `recall doctor`)"
        line = f"{source.source:<14}{found:<32}{places}{trouble if source.problems else ''}"
        return sanitise(line) if source.sessions else terminal.paint(sanitise(line), "dim")

    output.print_list(args, terminal, sources, SourceInfo.FIELDS, as_text)
