import argparse

from recall.cli import completion, options
from recall.cli.terminal import Terminal


def arguments(parser: options.Parser) -> None:
    parser.add_argument("shell", type=str.lower, choices=tuple(completion.SCRIPTS))


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    print("\n".join(completion.SCRIPTS[args.shell](completion.grammar())))
