import argparse
import sys
from collections import Counter
from collections.abc import Iterable

from recall import log
from recall.agents import caller
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import BusyError, RecallError, UsageError
from recall.filters import Filters
from recall.insights import config, files, last_failure, material, model, prompt, synthesis
from recall.insights.material import Excerpt
from recall.insights.merging import Change
from recall.insights.synthesis import Plan
from recall.paths import abbreviate
from recall.store import sessions
from recall.store.database import Store
from recall.text import one_line, plural


def arguments(parser: options.Parser) -> None:
    parser.epilog = "Only Claude Code's sessions are sent, unless --source or the settings say so."
    way = parser.add_mutually_exclusive_group()
    way.add_argument(
        "--backfill", action="store_true", help="all history; states the size and asks"
    )
    way.add_argument("--material", action="store_true", help="print a batch for an agent to answer")
    way.add_argument("--apply", metavar="BATCH", help="take that agent's answer")
    way.add_argument("--automatic", action="store_true", help="a capped run, as the hook starts it")
    parser.add_argument("--answer", metavar="JSON", help="with --apply; default: stdin")
    parser.add_argument("--dry-run", action="store_true", help="only show what would go where")
    parser.add_argument("--full", action="store_true", help="with --dry-run: the very text")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")
    options.add_format(parser)
    options.add_filters(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = options.filters_from(args)
    if filters.kinds or filters.types or filters.tool:
        raise UsageError("synthesize reads whole turns, and takes no --kind, --type or --tool.")
    if args.full and not args.dry_run:
        raise UsageError("--full goes with --dry-run. For all history, use --backfill.")
    if args.dry_run and (args.material or args.automatic or args.apply is not None):
        raise UsageError("--dry-run goes with a plain run, or with --backfill.")
    if args.answer is not None and args.apply is None:
        raise UsageError("--answer goes with --apply BATCH.")
    if args.automatic:
        return _run_automatically(terminal)
    with terminal.current_store() as store:
        if args.dry_run:
            plan = synthesis.plan(store, config.load(), filters, backfill=args.backfill)
            return _preview(store, args, terminal, plan)
        store.require_writable()
        if args.material:
            return _print_material(store, filters)
        if args.apply is not None:
            answer = args.answer
            if answer is None:
                answer = sys.stdin.buffer.read(model.LONGEST_ANSWER).decode(errors="replace")
            return _report(args, terminal, synthesis.take_from_agent(store, args.apply, answer))
        with synthesis.one_at_a_time():
            plan = synthesis.plan(store, config.load(), filters, backfill=args.backfill)
            terminal.notice(_size(plan, args.backfill))
            if args.backfill and plan.batches:
                terminal.confirm("Send it?", args.yes)
            return _report(args, terminal, synthesis.carry_out(store, plan, terminal))


def _run_automatically(terminal: Terminal) -> None:
    try:
        with terminal.current_store() as store, synthesis.one_at_a_time():
            synthesis.run_automatically(store, config.load())
    except BusyError:
        log.note("automatic synthesis skipped: another is running")
    except RecallError as error:
        cause = error.cause if isinstance(error, model.SynthesisError) else error
        log.note(f"automatic synthesis failed: {cause}")
        last_failure.note(str(cause))
        raise


def _size(plan: Plan, is_backfill: bool) -> str:
    sources = ", ".join(plan.config.sources)
    if not plan.batches:
        older = "" if is_backfill else " Older turns take --backfill."
        return f"nothing new in {sources}.{older} Other sources go only when named with --source"
    turns = sum(len(excerpt.replies) for excerpt in plan.excerpts)
    left = f". {plural(plan.turns_left, 'turn')} left for the next run" if plan.turns_left else ""
    return (
        f"{plural(turns, 'turn')} in {plural(len(plan.excerpts), 'session')} of {sources}, for "
        f"`{model.describe(plan.config)}`: {plural(len(plan.batches), 'call')} and up to about "
        f"{plan.most_tokens:,} tokens, with at most {plan.config.session_tokens:,} a session{left}"
    )


def _preview(store: Store, args: argparse.Namespace, terminal: Terminal, plan: Plan) -> None:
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
        session = excerpt.session
        about = f"{sessions.short_id(store, session)} {abbreviate(session.project or '')}"
        size = f"{plural(len(excerpt.replies), 'turn'):>10} {material.tokens(excerpt.text):>6,}"
        return f"{size} tokens  {one_line(about, 200)}"

    if args.full and args.format == "table":
        for excerpts in plan.batches:
            _, quotation = synthesis.prepare(store, plan, excerpts)
            print(prompt.request(quotation, with_instructions=True))
    else:
        totals = {"calls": len(plan.batches), "tokens": plan.most_tokens}
        beside = {"command": model.describe(plan.config), **totals}
        output.print_list(args, terminal, plan.excerpts, as_row, as_text, beside=beside)
    terminal.notice(f"nothing was sent; {_size(plan, args.backfill)}")


def _print_material(store: Store, filters: Filters) -> None:
    callers = [session.id for session in caller.of_command(store)]
    handed = synthesis.hand_to_agent(store, config.load(), filters, next(iter(callers), None))
    if not handed:
        return print("Nothing is new since the last synthesis.")
    name, quotation, turns_left = handed
    print(f"{prompt.INSTRUCTIONS}\n\n{quotation}\n")
    # An argument, since Claude Code would ask the user's leave for JSON in a here-document.
    print("Give your answer to recall on one line, with each apostrophe written as \\u0027:\n")
    print(f"recall synthesize --apply {name} --answer 'THE JSON OBJECT'\n")
    return print(f"After this batch: {plural(turns_left, 'unread turn')}.")


def _report(args: argparse.Namespace, terminal: Terminal, changes: Iterable[Change]) -> None:
    def as_row(change: Change) -> output.Row:
        path = change.name and files.folder(change.name)
        name = change.id and f"insights:{change.id}"
        return {"change": change.what, "id": name, "title": change.title, "path": path}

    def as_text(change: Change) -> str:
        return f"{change.what:<11}{as_row(change)['id'] or '':<19}{change.title}"

    done: list[Change] = []
    try:
        done.extend(changes)
    finally:  # the batches before a failure are kept
        if done or not sys.exception():
            output.print_list(args, terminal, done, as_row, as_text)
    counts = Counter(change.what for change in done)
    if counts.pop("dropped", 0):
        terminal.notice("what was dropped cited no turn that was sent, or you had deleted it")
    if counts:
        terminal.notice(f"the index is {abbreviate(files.folder(files.INDEX))}")
