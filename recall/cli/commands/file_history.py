import argparse

from recall import times
from recall.cli import options, output, recovered
from recall.cli.terminal import Terminal
from recall.recovery import diffs
from recall.store import sessions
from recall.text import one_line


def arguments(parser: options.Parser) -> None:
    parser.add_argument("path", metavar="PATH", help="absolute, relative, or a unique ending")
    recovered.add_time(parser)
    options.add_list_options(parser, limit=30)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = recovered.filters_from(args)
    with terminal.current_store() as store:

        def as_text(version: diffs.Version) -> str:
            name = f"{sessions.short_id(store, version.session)}#{version.number}"
            parts = (
                # To the millisecond, so that it can be given to --at.
                terminal.paint(times.iso(version.time)[:23], "dim"),
                terminal.paint(f"{one_line(name, 300):<20}", "yellow"),
                f"{version.action:<7}",
                terminal.paint(f"{f'+{version.added}':>5}", "green"),
                terminal.paint(f"{f'-{version.removed}':<5}", "red"),
                f"{version.certainty:<11}",
                one_line(version.prompt or "", 70),
            )
            return "  ".join(parts).rstrip()

        found = diffs.versions(store, args.path, filters, args.limit + 1, args.offset)
        has_more = len(found) > args.limit
        output.print_list(args, terminal, found[: args.limit], _row, as_text, has_more=has_more)


def _row(version: diffs.Version) -> output.Row:
    return {
        "session": version.session.id,
        "index": version.number,
        "source": version.session.source,
        "time": times.iso(version.time),
        "path": version.path,
        "action": version.action,
        "prompt": version.prompt,
        "lines": version.lines,
        "added": version.added,
        "removed": version.removed,
        "certainty": version.certainty,
    }
