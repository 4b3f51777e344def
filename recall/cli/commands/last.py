import argparse

from recall.cli import options, output, rows
from recall.cli.commands import show
from recall.cli.terminal import Terminal
from recall.reading import handoff, transcript


def arguments(parser: options.Parser) -> None:
    show.add_view_options(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = options.filters_from(args)._replace(conversations_only=True)
    with terminal.current_store() as store:
        session = handoff.latest_session(store, filters)
        if args.full or args.range or args.outline:
            show.print_transcript(store, args, terminal, session)
            return
        header = transcript.header(session)
        budget = (args.max_chars or handoff.DEFAULT_BUDGET) - len(header)
        if args.format == "table":
            print(header)
        output.print_list(
            args,
            terminal,
            handoff.closing_messages(store, session, budget),
            lambda event: rows.event_row(session, event),
            transcript.render,
            beside={"session": rows.session_row(session)},
        )
