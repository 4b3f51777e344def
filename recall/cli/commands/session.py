import argparse

from recall.cli import options, output, rows
from recall.cli.commands import search
from recall.cli.terminal import Terminal


def arguments(parser: options.Parser) -> None:
    search.arguments(parser)
    parser.add_argument("--all", action="store_true", help="also subagents, notes and commits")


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    with terminal.current_store() as store:
        results = search.find(store, args, terminal, conversations_only=not args.all)
        output.print_list(
            args,
            terminal,
            results.hits,
            lambda hit: {**rows.session_row(hit.session), "score": hit.score},
            lambda hit: rows.session_line(store, terminal, hit.session),
            has_more=results.has_more,
        )
