"""`watch`, `serve`, `mcp` and `hook`: recall at work with nobody at the terminal."""

import argparse

from recall.api.reading import Recall
from recall.cli import hook, options, output
from recall.cli.terminal import Terminal
from recall.errors import UsageError


def watch_arguments(parser: options.Parser) -> None:
    parser.add_argument("action", nargs="?", choices=("on", "off", "status"), default="status")
    options.add_format(parser)


def run_watch(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    is_on, state = history.admin.watch({"on": True, "off": False}.get(args.action))
    is_watching = bool(state and state.is_watching)
    if args.format != "table":
        process = state.process if state else None
        output.print_record(args.format, {"on": is_on, "watching": is_watching, "process": process})
    elif state and state.is_foreground:
        print(f"Watching, as process {state.process}, until that `recall serve` is stopped.")
    elif state and is_watching:
        print(f"Watching is on, as process {state.process}.")
    elif is_on:
        print("Watching is on, but its process is not running. `recall watch on` starts it.")
    else:
        print("Watching is off. Each command still picks up what is new.")


def serve_arguments(parser: options.Parser) -> None:
    pass


def run_serve(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    from recall.background import server

    terminal.notice("storing history as it is written. Ctrl-C stops")
    server.serve_in_foreground(history.caller)


def mcp_arguments(parser: options.Parser) -> None:
    parser.add_argument("--repo", "--project", help="let the agent see only this project")


def run_mcp(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    from recall.mcp import server

    if args.repo is not None and not args.repo.strip():
        raise UsageError("--repo is empty. Name a project, or leave the option out.")
    server.serve(history.caller, args.repo)


def hook_arguments(parser: options.Parser) -> None:
    parser.epilog = "It reads the agent's event from stdin, and always exits 0."


def run_hook(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    hook.run(history.caller)
