"""`browse` and `resume`, which may both end in an agent."""

import argparse
import gc
import os
import signal
import sys
from typing import NoReturn

from recall.agents import resume
from recall.api.reading import Recall
from recall.cli import options
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.filters import pinned
from recall.text import sanitise


def browse_arguments(parser: options.Parser) -> None:
    parser.add_argument("query", nargs="*", help="words to start with")
    options.add_filters(parser)


def run_browse(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    filters = pinned(history.caller, options.filters_from(args))
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("the browser needs a terminal. In a pipe, use `recall search QUERY`.")
    gc.disable()  # collecting among Textual's imports frees nothing
    from recall.tui.finder import Browser

    browser = Browser(history.caller, " ".join(args.query), filters)
    gc.freeze()
    gc.enable()
    # After each SQLite call a search waits this long for any other busy thread.
    sys.setswitchinterval(0.0005)
    if resumption := browser.run():
        _become_agent(history, resumption)
    sys.exit(browser.return_code)


def resume_arguments(parser: options.Parser) -> None:
    parser.add_argument("id", metavar="ID", help="a session, or a hit in it")
    parser.add_switch("--print", "only print the command")


def run_resume(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    resumption = history.admin.resumption(args.id)
    if args.print:
        print(sanitise(resumption.as_shell_line()))
    else:
        _become_agent(history, resumption)


def _become_agent(history: Recall, resumption: resume.Resumption) -> NoReturn:
    """No shell is involved. The terminal must have been restored."""
    # Looked up before changing folder, so that the project cannot supply the program.
    program = resume.locate(history.caller, resumption)
    history.close()
    variables = history.caller.environment | resumption.variables
    environment = {name: value for name, value in variables.items() if value is not None}
    if resumption.folder:
        os.chdir(resumption.folder)
        environment["PWD"] = os.getcwd()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would too
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, resumption.command, environment)
