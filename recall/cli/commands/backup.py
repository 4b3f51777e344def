"""`export` and `import`."""

import argparse

from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import RecallError
from recall.maintenance.purge import PurgePlan
from recall.text import plural, sanitise

_SESSIONS_SHOWN = 30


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
        output.print_record(args.format, {"path": path, "sessions": sessions, "events": events})


def import_arguments(parser: options.Parser) -> None:
    parser.add_argument(
        "--from", dest="path", required=True, metavar="FILE", help="a backup, or a history.db"
    )
    parser.add_switch("--purge", "also remove here what another machine has purged")
    options.add_format(parser)


def run_import(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    def confirm(plan: PurgePlan) -> bool:
        if args.purge:
            return True
        for loss in plan.losses[:_SESSIONS_SHOWN]:
            terminal.notice(f"purged there, but stored here: {loss.session.id}")
        events = plural(sum(loss.events for loss in plan.losses), "event")
        amount = f"{events} in {plural(len(plan.losses), 'session')}"
        try:
            terminal.confirm(f"Remove {amount} here too? This cannot be undone.", False)
        except RecallError:
            terminal.notice(f"kept {amount}. To remove them, import again with --purge")
            return False
        return True

    outcome = history.admin.import_from(args.path, confirm)
    if args.format == "table":
        print(f"Added {plural(outcome.events, 'event')} to {plural(outcome.sessions, 'session')}.")
    else:
        output.print_record(args.format, outcome._asdict())
    if outcome.unreadable:
        terminal.notice(f"left out {plural(outcome.unreadable, 'session')}: damaged in that file")
    if outcome.lost:
        terminal.notice(f"left out at least {plural(outcome.lost, 'event')}: damaged in that file")
    return 1 if outcome.unreadable or outcome.lost else 0
