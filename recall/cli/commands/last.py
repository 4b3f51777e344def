import argparse

from recall.agents import caller
from recall.cli import options, output, rows
from recall.cli.commands import show
from recall.cli.terminal import Terminal
from recall.reading import handoff, latest


def arguments(parser: options.Parser) -> None:
    parser.epilog = 'For example: recall last | claude -p "continue this"'
    show.add_view_options(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = options.filters_from(args)
    with terminal.current_store() as store:
        session = latest.find(store, filters, terminal, caller.of_command(store))
        wants_part = args.range or args.limit or args.offset or filters.types or filters.tool
        if wants_part or args.full or args.outline or args.with_tools:
            show.print_transcript(store, args, terminal, session)
            return
        written = handoff.write(store, session, args.max_chars or handoff.DEFAULT_BUDGET)
        if args.format == "table":
            print(written.text)
        else:
            output.print_rows(
                args.format,
                [rows.event_row(session, event) for event in written.events],
                beside={"session": rows.session_row(session), "handoff": written.text},
            )
