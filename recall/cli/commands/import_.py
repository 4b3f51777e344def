import argparse
import os

from recall.background import upkeep
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.privacy import backup
from recall.store.database import Store
from recall.text import plural


def arguments(parser: options.Parser) -> None:
    parser.add_argument(
        "--from", dest="path", required=True, metavar="FILE", help="a backup, or a history.db"
    )
    options.add_format(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> int:
    with Store() as store:
        outcome = backup.import_from(store, os.path.expanduser(args.path), terminal)
        upkeep.hand_over(store)
    if args.format == "table":
        print(f"Added {plural(outcome.events, 'event')} to {plural(outcome.sessions, 'session')}.")
    else:
        output.print_json(outcome._asdict())
    if outcome.unreadable:
        terminal.notice(f"left out {plural(outcome.unreadable, 'session')}: damaged in that file")
    return 1 if outcome.unreadable else 0
