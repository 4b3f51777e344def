import argparse

from recall import times
from recall.cli import options, output, recovered, rows
from recall.cli.terminal import Terminal
from recall.recovery import diffs
from recall.store import sessions
from recall.text import one_line, sanitise

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--file", metavar="PATH", help="only the changes to this file")
    recovered.add_time(parser)
    options.add_list_options(parser, limit=20)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = recovered.filters_from(args)
    with terminal.current_store() as store:

        def as_text(change: diffs.Change) -> str:
            name = one_line(f"{sessions.short_id(store, change.session)}#{change.number}", 300)
            old, new, *hunks = sanitise(change.diff).split("\n")
            return "\n".join(
                [
                    rows.headline(
                        terminal, change.session, change.time, terminal.paint(name, "yellow")
                    ),
                    terminal.paint(f"{old}\n{new}", "bold"),
                    *(
                        terminal.paint(line, _COLOURS[line[0]]) if line[:1] in _COLOURS else line
                        for line in hunks
                    ),
                ]
            )

        found = diffs.changes(store, filters, args.file, args.limit + 1, args.offset)
        has_more = len(found) > args.limit
        output.print_list(args, terminal, found[: args.limit], _row, as_text, has_more=has_more)


def _row(change: diffs.Change) -> output.Row:
    return {
        "session": change.session.id,
        "index": change.number,
        "source": change.session.source,
        "time": times.iso(change.time),
        "path": change.path,
        "action": change.action,
        "added": change.added,
        "removed": change.removed,
        "diff": change.diff,
    }
