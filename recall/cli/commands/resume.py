import argparse

from recall.agents import resume
from recall.cli import options
from recall.cli.terminal import Terminal
from recall.reading import transcript
from recall.text import sanitise


def arguments(parser: options.Parser) -> None:
    parser.add_argument("id", metavar="ID", help="a session, or a hit in it")
    parser.add_argument("--print", action="store_true", help="only print the command")


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    with terminal.current_store() as store:
        session, _ = transcript.parse_reference(store, args.id)
        resumption = resume.prepare(store, session)
    if resumption.session.row != session.row:
        terminal.notice(f"that is a subagent, so this is its parent, {resumption.session.id}")
    if args.print:
        print(sanitise(resumption.as_shell_line()))
    else:
        resume.start(resumption)
