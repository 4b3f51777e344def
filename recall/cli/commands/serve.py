import argparse

from recall.cli import options
from recall.cli.terminal import Terminal


def arguments(parser: options.Parser) -> None:
    pass


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    from recall.background import server

    terminal.notice("storing history as it is written. Ctrl-C stops")
    server.serve_in_foreground()
