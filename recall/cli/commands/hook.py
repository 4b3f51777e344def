import argparse

from recall.agents import hook
from recall.cli import options
from recall.cli.terminal import Terminal


def arguments(parser: options.Parser) -> None:
    parser.epilog = "It reads the agent's event from stdin, and always exits 0."


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    hook.run()
