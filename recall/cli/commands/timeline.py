import argparse

from recall.activity import timeline
from recall.cli import happenings, options, output
from recall.cli.terminal import Terminal
from recall.store.scope import Scope
from recall.text import one_line

_STYLES = {"prompt": "bold", "edit": "green", "command": "dim", "failure": "red", "commit": "cyan"}
_WIDTH = 110


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--last", action="store_true", help="since the last hour-long break")
    options.add_list_options(parser, limit=100)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = options.filters_from(args)
    with terminal.current_store() as store:
        if args.last:
            filters = timeline.latest_stretch(store, filters)
        found = timeline.entries(store, Scope(store, filters), args.limit + 1, args.offset)
        narrator = happenings.Narrator(store, terminal, [entry.event for entry in found])

        def as_row(entry: timeline.Entry) -> output.Row:
            return narrator.row(entry.event) | {
                "kind": entry.kind,
                "text": entry.text,
                "error": entry.kind == "failure",
                "paths": list(entry.paths),
                "problem": entry.problem,
            }

        def as_text(entry: timeline.Entry) -> str:
            session = narrator.session(entry.event)
            paths = ", ".join(happenings.short_path(path, session) for path in entry.paths)
            kind = terminal.paint(f"{entry.kind:<7}", _STYLES[entry.kind])
            line = f"{narrator.lead(entry.event)} {kind}  {one_line(paths or entry.text, _WIDTH)}"
            problem = terminal.paint(one_line(entry.problem or "", _WIDTH), "red")
            return f"{line}\n{'':24}{problem}" if problem else line

        page, has_more = found[: args.limit][::-1], len(found) > args.limit
        output.print_list(args, terminal, page, as_row, as_text, has_more=has_more)
