import argparse
import time

from recall import locks
from recall.background import upkeep
from recall.cli import options, output
from recall.cli.commands import status
from recall.cli.terminal import Terminal
from recall.embedding import models
from recall.errors import RecallError
from recall.filters import parse_filters
from recall.ingest import indexing
from recall.paths import abbreviate, data_path
from recall.sources import overview
from recall.store import keyword_index, sessions, units
from recall.store.database import Store
from recall.text import plural

_PROBLEMS_NAMED = 20


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--wait", action="store_true", help="also finish the vectors")
    parser.add_argument(
        "--reset", "--full", action="store_true", help="read everything again; nothing is lost"
    )
    parser.add_argument("--project", "--repo", help="with --reset: only this project's files")
    parser.add_argument("--source", metavar="NAME", help="only this source")
    parser.add_argument("--stats", action="store_true", help="then print counts and sizes")
    parser.add_argument("--quiet", "-q", action="store_true", help="print nothing but errors")
    options.add_format(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> int:
    terminal.is_quiet = args.quiet
    started = time.monotonic()
    filters = parse_filters(project=args.project, source=args.source)
    request = indexing.Request(True, True, args.reset, filters.sources, filters.project)
    with Store() as store:
        if not store.writable:
            raise RecallError(f"{data_path()} is read-only here. Index where it can be written.")
        with locks.hold("index"):
            if args.reset:
                keyword_index.reset(store)
            outcome = indexing.run(store, request, terminal)
        unreadable = _report_problems(store, terminal, outcome, filters.sources)
        if not sessions.any_stored(store):
            terminal.notice(overview.nothing_found(store))
        if args.wait:
            from recall.embedding import backlog

            backlog.embed_all(models.configured(), terminal)
        else:
            upkeep.hand_over(store)
        if args.stats:
            status.print_status(store, outcome.catalog, args.format)
        elif args.format != "table":
            output.print_json(
                {"files_read": outcome.files_read, "events_added": outcome.events_added}
            )
        elif not args.quiet:
            print(
                f"Read {plural(outcome.files_read, 'file')} and stored "
                f"{plural(outcome.events_added, 'new event')} "
                f"in {time.monotonic() - started:.1f} s."
            )
    return 1 if unreadable else 0


def _report_problems(
    store: Store, terminal: Terminal, outcome: indexing.Outcome, sources: tuple[str, ...]
) -> bool:
    """Name what could not be read. Returns whether that was a whole file or plugin."""
    read = sources or [plugin.id for plugin in outcome.catalog.plugins]
    problems = [found for found in units.problems(store) if found.source in read]
    for path, reason in outcome.catalog.broken.items():
        terminal.notice(f"skipped the plugin {abbreviate(path)}: {reason}")
    for problem in problems[:_PROBLEMS_NAMED]:
        terminal.notice(overview.describe_problem(problem))
    if len(problems) > _PROBLEMS_NAMED:
        terminal.notice(f"`recall doctor` names {len(problems) - _PROBLEMS_NAMED:,} more")
    return bool(outcome.catalog.broken) or any(not problem.bad_lines for problem in problems)
