import argparse
import gc
import sys

from recall.agents import resume
from recall.cli import options
from recall.cli.terminal import Terminal
from recall.errors import UsageError


def arguments(parser: options.Parser) -> None:
    parser.add_argument("query", nargs="*", help="words to start with")
    options.add_filters(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = options.filters_from(args)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("the browser needs a terminal. In a pipe, use `recall search QUERY`.")
    gc.disable()  # collecting among Textual's imports frees nothing
    from recall.tui.app import Browser

    browser = Browser(" ".join(args.query), filters)
    gc.freeze()
    gc.enable()
    # After each SQLite call a search waits this long for any other busy thread.
    sys.setswitchinterval(0.0005)
    if resumption := browser.run():
        resume.start(resumption)
    sys.exit(browser.return_code)
