import argparse

from recall.cli import happenings, options
from recall.cli.terminal import Terminal
from recall.records import Event, is_prose
from recall.store import activity
from recall.text import one_line

_MESSAGE_LENGTH = 1200
_TOOL_LENGTH = 300


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--with-tools", action="store_true", help="also tool calls and thinking")
    parser.add_argument("--full", action="store_true", help="cut nothing short")
    options.add_list_options(parser, limit=40)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    def as_text(event: Event) -> str:
        label = one_line(" ".join(filter(None, (event.type, event.tool))), 100)
        style = "red" if event.error else "bold" if event.type == "user" else "cyan"
        most = _MESSAGE_LENGTH if is_prose(event.type, event.tool) else _TOOL_LENGTH
        text = happenings.indented(event.text, None if args.full else most, "add --full")
        return f"{terminal.paint(label, style)}\n    {text}".rstrip()

    condition = activity.MESSAGES_AND_TOOLS if args.with_tools else activity.MESSAGES
    is_chosen = args.type or args.tool or args.kind
    happenings.print_latest(args, terminal, activity.ANYTHING if is_chosen else condition, as_text)
