import argparse

from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.maintenance.purge import Loss, PurgePlan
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


def purge_arguments(parser: options.Parser) -> None:
    parser.register("action", None, _Once)
    parser.add_argument("--text", "--match", help="the events that hold this text")
    parser.add_switch("--ignored", "what .recallignore now covers")
    parser.add_switch("--secrets", "mask what your redaction patterns match")
    parser.add_switch("--dry-run", "only show what would go")
    parser.add_switch("--yes -y", "do not ask")
    options.add_format(parser)
    options.add_filters(parser)


def run_purge(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    def confirm(plan: PurgePlan) -> bool:
        _show(args, terminal, plan)
        if plan.is_empty or args.dry_run:
            return False
        terminal.confirm("This cannot be undone. Go on?", args.yes)
        return True

    is_wiped = history.admin.purge(
        confirm,
        text=args.text,
        ignored=args.ignored,
        secrets=args.secrets,
        **options.filters_from(args),
    )
    if is_wiped is not None:
        terminal.notice("done. Your agents' own files and earlier backups are untouched")
    return 1 if is_wiped is False else 0


def _show(args: argparse.Namespace, terminal: Terminal, plan: PurgePlan) -> None:
    def as_row(loss: Loss) -> output.Row:
        return {**output.row_of(loss.session), "affected": loss.events, "whole": loss.is_whole}

    def as_text(loss: Loss) -> str:
        part = plural(loss.events, "event") if loss.events else "title"
        line = output.session_line(terminal, loss.session)
        return f"{'all' if loss.is_whole else part:>12}  {line}"

    is_cut = args.format == "table" and not args.dry_run and len(plan.losses) > _SESSIONS_SHOWN
    shown = plan.losses[:_SESSIONS_SHOWN] if is_cut else plan.losses
    output.print_list(args, terminal, shown, "", as_text, as_row=as_row)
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
    for remark in plan.insights.remarks:
        terminal.notice(remark)
    for keeper in plan.keepers:
        terminal.notice(f"{keeper} keeps its own events, which the fork had inherited")
