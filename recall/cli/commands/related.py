import argparse

from recall.cli import options, output, rows
from recall.cli.terminal import Terminal
from recall.reading import related, transcript


def arguments(parser: options.Parser) -> None:
    parser.add_argument("id", metavar="ID", help="a session, or a hit in it")
    options.add_list_options(parser, limit=10)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = options.filters_from(args)
    with terminal.current_store() as store:
        session, _ = transcript.parse_reference(store, args.id)
        found = related.find(store, session, filters, args.limit + 1, args.offset)
        if not found:
            terminal.notice("no other session is related to it")

        def as_row(other: related.Related) -> output.Row:
            facts = {"score": other.score, "shared_files": other.shared_files}
            return rows.session_row(other.session) | facts

        def as_text(other: related.Related) -> str:
            line = rows.session_line(store, terminal, other.session)
            return f"{line}\n  {related.describe_files(other)}" if other.shared_files else line

        has_more = len(found) > args.limit
        output.print_list(args, terminal, found[: args.limit], as_row, as_text, has_more=has_more)
