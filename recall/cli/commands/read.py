"""`show` and `last`."""

import argparse
import shlex
import sys
from functools import partial

from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.records import MESSAGES
from recall.results import Event, Session
from recall.transcripts import rendering

_TOOL_TEXT_SHOWN = 2_000


def show_arguments(parser: options.Parser) -> None:
    parser.add_argument("id", metavar="ID[#N]", help="a session, or event N in it")
    parser.add_argument(
        "--context", type=options.count, default=0, metavar="TURNS", help="turns around event N"
    )
    add_view_options(parser)


def add_view_options(parser: options.Parser) -> None:
    parser.add_argument("--range", metavar="A:B", help="events A to B; -50: is the last 50 shown")
    parser.add_switch("--outline", "prompts and final replies, in short")
    parser.add_switch("--with-tools", "also tool calls and thinking")
    parser.add_switch("--full", "every event, with nothing cut")
    parser.add_argument("--max-chars", type=options.positive, metavar="N", help="print at most N")
    options.add_list_options(parser, limit=None)


def run_show(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    _print_transcript(history, args, terminal, args.id, args.context, not sys.stdout.isatty())


def _print_transcript(
    history: Recall,
    args: argparse.Namespace,
    terminal: Terminal,
    session: str | Session,
    context: int = 0,
    is_for_agent: bool = True,
) -> None:
    found = history.transcript(
        session, context=context, range=args.range, outline=args.outline,
        with_tools=args.with_tools, full=args.full, max_chars=args.max_chars,
        cut=_cut_tools if args.format == "table" and not args.full else None,
        **options.page_from(args),
    )  # fmt: skip
    if args.format == "table" and is_for_agent:
        output.print_inert(terminal, rendering.for_agent(history.caller, found) + "\n")
        output.note_the_rest(args, terminal, found.events)
    else:
        if args.format == "table":
            print(terminal.paint(rendering.header(history.caller, found.session), "bold"))
        as_text = partial(rendering.event_text, is_outline=found.is_outline)
        beside = {"session": output.row_of(found.session)}
        output.print_list(args, terminal, found.events, Event.FIELDS, as_text, beside=beside)
    if not found.events:
        terminal.notice("no event of this session is in that range or under these filters")
    if found.is_outline and not args.outline:
        whole = shlex.join(["recall", "show", found.session.short_id, "--full"])
        terminal.notice(f"a long session, so this is its outline. Use --range A:B, or: {whole}")


def _cut_tools(event: Event, is_focus: bool) -> Event:
    return event if is_focus or event in MESSAGES else rendering.shortened(event, _TOOL_TEXT_SHOWN)


def last_arguments(parser: options.Parser) -> None:
    parser.epilog = 'For example: recall last | claude -p "continue this"'
    add_view_options(parser)


def run_last(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    session = history.last(**options.filters_from(args))
    wants_part = args.range or args.limit or args.offset or args.type or args.tool
    if wants_part or args.full or args.outline or args.with_tools:
        _print_transcript(history, args, terminal, session)
        return
    written = history.handoff(session, max_chars=args.max_chars)
    if args.format == "table":
        print(written.text)
    else:
        beside = {"session": output.row_of(session), "handoff": written.text}
        output.print_rows(args.format, list(map(output.row_of, written.events)), beside)
