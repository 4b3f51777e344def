import argparse
import os

from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.privacy import backup
from recall.text import plural, sanitise


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--to", required=True, metavar="FILE", help="the backup to write")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    options.add_format(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    path = os.path.abspath(os.path.expanduser(args.to))
    with terminal.current_store() as store:
        sessions, events = backup.export(store, path, args.force)
    if args.format == "table":
        counts = f"{plural(sessions, 'session')} and {plural(events, 'event')}"
        print(f"Wrote {counts} to {sanitise(path)}.")
    else:
        output.print_json({"path": path, "sessions": sessions, "events": events})
