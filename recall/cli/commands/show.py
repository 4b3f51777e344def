import argparse

from recall.cli import options, output, rows
from recall.cli.terminal import Terminal
from recall.reading import transcript
from recall.records import Event, Session
from recall.store import sessions
from recall.store.database import Store


def arguments(parser: options.Parser) -> None:
    parser.add_argument("id", metavar="ID[#N]", help="a session, or event N in it")
    parser.add_argument(
        "--context", type=options.count, default=0, metavar="TURNS", help="turns around event N"
    )
    add_view_options(parser)


def add_view_options(parser: options.Parser) -> None:
    parser.add_argument("--range", metavar="A:B", help="events A to B; -50: is the last 50 shown")
    parser.add_argument(
        "--outline", action="store_true", help="prompts and final replies, in short"
    )
    parser.add_argument("--with-tools", action="store_true", help="also tool calls and thinking")
    parser.add_argument("--full", action="store_true", help="every event, with nothing cut")
    parser.add_argument("--max-chars", type=options.positive, metavar="N", help="print at most N")
    options.add_list_options(parser, limit=None)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    with terminal.current_store() as store:
        session, focus = transcript.parse_reference(store, args.id)
        print_transcript(store, args, terminal, session, focus, args.context)


def print_transcript(
    store: Store,
    args: argparse.Namespace,
    terminal: Terminal,
    session: Session,
    focus: int | None = None,
    context: int = 0,
) -> None:
    wanted = None if args.range is None else transcript.parse_range(args.range)
    view = transcript.View(focus, context, wanted, args.outline, args.with_tools, args.full)
    selection = transcript.select(store, session, view, options.filters_from(args))
    remaining = selection.headings[args.offset :]
    name = sessions.short_id(store, session)
    header = transcript.header(session)
    budget = None if args.max_chars is None else args.max_chars - len(header) - 1
    page = transcript.page(
        store,
        selection._replace(headings=remaining[: args.limit]),
        name,
        budget,
        cuts_tools=args.format == "table" and not args.full,
        focus=focus,
    )

    def as_text(event: Event) -> str:
        return transcript.render(event, selection.is_outline)

    if args.format == "table":
        print(terminal.paint(header, "bold"))
    output.print_list(
        args,
        terminal,
        page,
        lambda event: rows.event_row(session, event),
        as_text,
        has_more=len(page) < len(remaining),
        beside={"session": rows.session_row(session)},
    )
    if not page:
        terminal.notice("no event of this session is in that range or under these filters")
    if selection.is_outline and not args.outline:
        whole = output.shell_line(["recall", "show", name, "--full"])
        terminal.notice(f"a long session, so this is its outline. Use --range A:B, or: {whole}")
