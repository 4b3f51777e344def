import argparse

from recall import locks
from recall.background import upkeep
from recall.cli import options, output, rows
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.filters import Filters
from recall.ingest import indexing
from recall.privacy import purge
from recall.privacy.purge import Plan
from recall.store.database import Store
from recall.text import plural

_SESSIONS_SHOWN = 30


class _Once(argparse.Action):
    """Were the last to win, the first would seem to be forgotten and stay."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        args: argparse.Namespace,
        value: object,
        flag: str | None = None,
    ) -> None:
        if getattr(args, self.dest) not in (self.default, value):
            raise UsageError(f"{flag} is given twice. Run one purge for each.")
        setattr(args, self.dest, value)


def arguments(parser: options.Parser) -> None:
    parser.register("action", None, _Once)
    parser.add_argument("--text", "--match", help="the events that hold this text")
    parser.add_argument("--ignored", action="store_true", help="what .recallignore now covers")
    parser.add_argument(
        "--secrets", action="store_true", help="mask what your redaction patterns match"
    )
    parser.add_argument("--dry-run", action="store_true", help="only show what would go")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")
    options.add_format(parser)
    options.add_filters(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> int:
    filters = _filters(args)
    with Store() as store:
        store.require_writable()
        # Held while asking, so that what goes is exactly what was shown.
        with locks.hold("index"):
            # What is not yet read would otherwise arrive right after the purge.
            indexing.run(store, indexing.Request(thorough=True), terminal)
            plan = _plan(store, args, filters)
            _show(store, args, terminal, plan)
            if plan.is_empty or args.dry_run:
                return 0
            terminal.confirm("This cannot be undone. Go on?", args.yes)
            is_wiped = purge.carry_out(store, plan, terminal)
        terminal.notice("done. Your agents' own files and earlier backups are untouched")
        upkeep.hand_over(store)
    return 0 if is_wiped else 1


def _filters(args: argparse.Namespace) -> Filters:
    filters = options.filters_from(args)
    # An unset shell variable must not widen a purge.
    for name in ("project", "source", "session", "kind", "since", "until", "date"):
        if (typed := getattr(args, name)) is not None and not typed.strip(" ,"):
            raise UsageError(f"--{name} is empty. Give it a value, or leave it out.")
    if filters.types or filters.tool:
        raise UsageError("purge takes neither --type nor --tool. Name the events with --text.")
    if (filters != Filters() or args.text is not None) + args.ignored + args.secrets != 1:
        raise UsageError(
            "say what to forget: any of --session, --project, --source, --date, --since, --until "
            "and --text; or --ignored alone; or --secrets alone."
        )
    return filters


def _plan(store: Store, args: argparse.Namespace, filters: Filters) -> Plan:
    if args.ignored:
        return purge.plan_for_ignored(store)
    if args.secrets:
        return purge.plan_for_secrets(store)
    return purge.plan_for(store, filters, args.text)


def _show(store: Store, args: argparse.Namespace, terminal: Terminal, plan: Plan) -> None:
    def as_row(loss: purge.Loss) -> output.Row:
        return {**rows.session_row(loss.session), "affected": loss.events, "whole": loss.is_whole}

    def as_text(loss: purge.Loss) -> str:
        part = plural(loss.events, "event") if loss.events else "title"
        line = rows.session_line(store, terminal, loss.session)
        return f"{'all' if loss.is_whole else part:>12}  {line}"

    is_cut = args.format == "table" and not args.dry_run and len(plan.losses) > _SESSIONS_SHOWN
    shown = plan.losses[:_SESSIONS_SHOWN] if is_cut else plan.losses
    output.print_list(args, terminal, shown, as_row, as_text)
    if plan.is_empty:
        terminal.notice("nothing stored matches")
        return
    events = plural(sum(loss.events for loss in plan.losses), "event")
    terminal.notice(
        f"{'to mask' if args.secrets else 'to forget'}: {events} in "
        f"{plural(len(plan.losses), 'session')}{'; --dry-run lists them all' if is_cut else ''}"
    )
    for title in plan.insights.removed:
        terminal.notice(f"this insight goes too: {title}")
    for title in plan.insights.changed:
        terminal.notice(f"this insight loses evidence or words: {title}")
    for keeper in plan.keepers:
        terminal.notice(f"{keeper.id} holds copies of some of them, and keeps those")
