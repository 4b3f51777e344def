import argparse

from recall.cli import options, output, rows
from recall.cli.terminal import Terminal
from recall.store import sessions
from recall.store.scope import Scope


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--all", action="store_true", help="also subagents, notes and commits")
    options.add_list_options(parser, limit=20)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = options.filters_from(args)._replace(conversations_only=not args.all)
    with terminal.current_store() as store:
        found = sessions.recent(store, Scope(store, filters), args.limit + 1, args.offset)
        if not found and sessions.any_stored(store):
            terminal.notice("no session fits these options. `recall sessions --all` lists them all")
        output.print_list(
            args,
            terminal,
            found[: args.limit],
            rows.session_row,
            lambda session: rows.session_line(store, terminal, session),
            has_more=len(found) > args.limit,
        )
