import argparse

from recall.cli import options
from recall.cli.terminal import Terminal
from recall.errors import UsageError


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--repo", "--project", help="let the agent see only this project")


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    from recall.mcp import server

    if args.repo is not None and not args.repo.strip():
        raise UsageError("--repo is empty. Name a project, or leave the option out.")
    server.serve(args.repo)
