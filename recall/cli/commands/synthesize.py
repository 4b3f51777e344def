import argparse
import signal
import sys
from collections import Counter
from collections.abc import Iterable

from recall.api.reading import Recall
from recall.caller import Caller
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.insights import files, material, model, prompt
from recall.insights.answers import PageChange
from recall.insights.material import Excerpt
from recall.insights.synthesis import SynthesisPlan
from recall.text import one_line, plural


def synthesize_arguments(parser: options.Parser) -> None:
    parser.epilog = "Only Claude Code's sessions are sent, unless --source or the settings say so."
    way = parser.add_mutually_exclusive_group()
    way.add_argument(
        "--backfill", action="store_true", help="all history; states the size and asks"
    )
    way.add_argument("--material", action="store_true", help="print a batch for an agent to answer")
    way.add_argument("--apply", metavar="BATCH", help="take that agent's answer")
    way.add_argument("--automatic", action="store_true", help="a capped run, as the hook starts it")
    parser.add_argument("--answer", metavar="JSON", help="with --apply; default: stdin")
    parser.add_switch("--dry-run", "only show what would go where")
    parser.add_switch("--full", "with --dry-run: the very text")
    parser.add_switch("--yes -y", "do not ask")
    options.add_format(parser)
    options.add_filters(parser)


def run_synthesize(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    def announce(plan: SynthesisPlan) -> None:
        terminal.notice(_size(terminal.caller, plan, args.backfill))
        if args.backfill and plan.batches:
            terminal.confirm("Send it?", args.yes)

    if args.full and not args.dry_run:
        raise UsageError("--full goes with --dry-run. For all history, use --backfill.")
    if args.dry_run and (args.material or args.automatic or args.apply is not None):
        raise UsageError("--dry-run goes with a plain run, or with --backfill.")
    if args.answer is not None and args.apply is None:
        raise UsageError("--answer goes with --apply BATCH.")
    # The model has a process group of its own, which is ended on the way out.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    insights, filters = history.insights, options.filters_from(args)
    if args.automatic:
        insights.synthesize_automatically()
    elif args.dry_run:
        _preview(
            args,
            terminal,
            *insights.preview(backfill=args.backfill, with_text=args.full, **filters),
        )
    elif args.material:
        _print_material(insights.hand_to_agent(**filters))
    elif args.apply is not None:
        answer = args.answer
        if answer is None:
            answer = sys.stdin.buffer.read(model.LONGEST_ANSWER).decode(errors="replace")
        _report(args, terminal, insights.take_from_agent(args.apply, answer))
    else:
        _report(args, terminal, insights.synthesize(announce, backfill=args.backfill, **filters))


def _size(caller: Caller, plan: SynthesisPlan, is_backfill: bool) -> str:
    sources = ", ".join(plan.config.sources)
    if not plan.batches:
        older = "" if is_backfill else " Older turns take --backfill."
        return f"nothing new in {sources}.{older} Other sources go only when named with --source"
    turns = sum(len(excerpt.replies) for excerpt in plan.excerpts)
    left = f". {plural(plan.turns_left, 'turn')} left for the next run" if plan.turns_left else ""
    return (
        f"{plural(turns, 'turn')} in {plural(len(plan.excerpts), 'session')} of {sources}, for "
        f"`{model.describe(plan.config)}`{model.credential(caller, plan.config).clause}: "
        f"{plural(len(plan.batches), 'call')} and up to about "
        f"{plan.most_tokens:,} tokens, with at most {plan.config.session_tokens:,} a session{left}"
    )


def _preview(
    args: argparse.Namespace, terminal: Terminal, plan: SynthesisPlan, requests: list[str]
) -> None:
    def as_row(excerpt: Excerpt) -> output.Row:
        return {
            "session": excerpt.session.id,
            "source": excerpt.session.source,
            "project": excerpt.session.project,
            "turns": len(excerpt.replies),
            "tokens": material.tokens(excerpt.text),
            **({"text": excerpt.text} if args.full else {}),
        }

    def as_text(excerpt: Excerpt) -> str:
        about = f"{excerpt.short_id} {terminal.path(excerpt.session.project)}"
        size = f"{plural(len(excerpt.replies), 'turn'):>10} {material.tokens(excerpt.text):>6,}"
        return f"{size} tokens  {one_line(about, 200)}"

    if args.full and args.format == "table":
        for request in requests:
            print(request)
    else:
        totals = {"calls": len(plan.batches), "tokens": plan.most_tokens}
        beside = {"command": model.describe(plan.config), **totals}
        output.print_list(args, terminal, plan.excerpts, "", as_text, as_row=as_row, beside=beside)
    terminal.notice(f"nothing was sent; {_size(terminal.caller, plan, args.backfill)}")


def _print_material(handed: tuple[str, str, int] | None) -> None:
    if not handed:
        return print("Nothing is new since the last synthesis.")
    name, quotation, turns_left = handed
    print(f"{prompt.INSTRUCTIONS}\n\n{quotation}\n")
    # An argument, since Claude Code would ask the user's leave for JSON in a here-document.
    print("Give your answer to recall on one line, with each apostrophe written as \\u0027:\n")
    print(f"recall synthesize --apply {name} --answer 'THE JSON OBJECT'\n")
    return print(f"After this batch: {plural(turns_left, 'unread turn')}.")


def _report(args: argparse.Namespace, terminal: Terminal, changes: Iterable[PageChange]) -> None:
    def as_row(change: PageChange) -> output.Row:
        path = change.name and files.folder(terminal.caller, change.name)
        name = change.id and f"insights:{change.id}"
        return {"change": change.what, "id": name, "title": change.title, "path": path}

    def as_text(change: PageChange) -> str:
        return f"{change.what:<11}{as_row(change)['id'] or '':<19}{change.title}"

    done: list[PageChange] = []
    try:
        done.extend(changes)
    finally:  # the batches before a failure are kept
        if done or not sys.exception():
            output.print_list(args, terminal, done, "", as_text, as_row=as_row)
    counts = Counter(change.what for change in done)
    if counts.pop("dropped", 0):
        terminal.notice("what was dropped cited no turn that was sent, or you had deleted it")
    if counts:
        terminal.notice(
            f"the index is {terminal.caller.abbreviate(files.folder(terminal.caller, files.INDEX))}"
        )
