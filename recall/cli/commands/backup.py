"""`export` and `import`."""

import argparse

from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.text import plural, sanitise


def export_arguments(parser: options.Parser) -> None:
    parser.add_argument("--to", required=True, metavar="FILE", help="the backup to write")
    parser.add_switch("--force", "replace FILE if it exists")
    options.add_format(parser)


def run_export(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    path = history.caller.absolute(args.to)
    sessions, events = history.admin.export(path, may_replace=args.force)
    if args.format == "table":
        counts = f"{plural(sessions, 'session')} and {plural(events, 'event')}"
        print(f"Wrote {counts} to {sanitise(path)}.")
    else:
        output.print_json({"path": path, "sessions": sessions, "events": events})


def import_arguments(parser: options.Parser) -> None:
    parser.add_argument(
        "--from", dest="path", required=True, metavar="FILE", help="a backup, or a history.db"
    )
    options.add_format(parser)


def run_import(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    outcome = history.admin.import_from(args.path)
    if args.format == "table":
        print(f"Added {plural(outcome.events, 'event')} to {plural(outcome.sessions, 'session')}.")
    else:
        output.print_json(outcome._asdict())
    if outcome.unreadable:
        terminal.notice(f"left out {plural(outcome.unreadable, 'session')}: damaged in that file")
    return 1 if outcome.unreadable else 0
