import argparse

from recall.cli import happenings, options
from recall.cli.terminal import Terminal
from recall.records import USER_SHELL, Event
from recall.store import activity

_LENGTH = 300


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--full", action="store_true", help="cut nothing short")
    options.add_list_options(parser, limit=50)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    def as_text(event: Event) -> str:
        text = f"!{event.text}" if event.tool == USER_SHELL else event.text
        return happenings.indented(text, None if args.full else _LENGTH, "add --full")

    happenings.print_latest(args, terminal, activity.TYPED, as_text)
