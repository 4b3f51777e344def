"""The commands. A module holds one, or a few that share their code, and is imported on use.

Each command has `NAME_arguments(parser)` and `run_NAME(history, args, terminal)`, which may return
an exit status.
"""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from recall.cli.options import Parser


class Command(NamedTuple):
    module: str
    group: str
    summary: str


COMMANDS = {
    "search": Command("find", "Find", "search all history; the default command"),
    "browse": Command("browse", "Find", "search as you type, read and resume"),
    "sessions": Command("find", "Find", "list sessions, newest first"),
    "session": Command("find", "Find", "list the sessions that best match a query"),
    "related": Command("find", "Find", "list other sessions on the same topic"),
    "show": Command("read", "Read", "print a transcript, or a part of one"),
    "last": Command("read", "Read", "hand the latest session over to another agent"),
    "resume": Command("browse", "Read", "reopen a session in its agent"),
    "timeline": Command("activity", "Activity", "prompts, edits, commands and commits in order"),
    "conversation": Command("activity", "Activity", "messages of all sessions, interleaved"),
    "history": Command("activity", "Activity", "what you typed"),
    "errors": Command("activity", "Activity", "failures, grouped, with the edits that fixed them"),
    "projects": Command("activity", "Activity", "projects, with their sessions and activity"),
    "symbols": Command("activity", "Activity", "functions, classes and types that agents saw"),
    "file": Command("files", "Files", "print a file as an agent last saw it"),
    "diffs": Command("files", "Files", "the changes that agents made"),
    "file-history": Command("files", "Files", "a file's versions"),
    "reconstruct": Command("files", "Files", "bring back a lost file"),
    "synthesize": Command("synthesize", "Learn", "distil history into Markdown insights"),
    "index": Command("store", "Keep", "bring the store up to date"),
    "sources": Command("sources", "Keep", "list, add or remove what is read"),
    "plugin": Command("plugin", "Keep", "list, install, remove, write or test plugins"),
    "watch": Command("servers", "Keep", "stay current in the background"),
    "serve": Command("servers", "Keep", "stay current in the foreground"),
    "status": Command("store", "Keep", "counts and sizes"),
    "doctor": Command("store", "Keep", "check everything, and name the fix for each fault"),
    "purge": Command("purge", "Keep", "forget something for good"),
    "export": Command("backup", "Keep", "write a backup"),
    "import": Command("backup", "Keep", "merge a backup from this or another machine"),
    "setup": Command("setup", "Connect", "give your agents this memory"),
    "mcp": Command("servers", "Connect", "the MCP server that agents start"),
    "hook": Command("servers", "Connect", "the hook that agents run"),
    "completion": Command("completion", "Connect", "print shell completion for bash, zsh or fish"),
}

ALIASES = {"find": "search", "ingest": "index"}


def load(name: str) -> tuple[Callable[..., int | None], Parser]:
    command, function = COMMANDS[name], name.replace("-", "_")
    module = import_module(f"recall.cli.commands.{command.module}")
    parser = Parser(f"recall {name}", command.summary)
    getattr(module, f"{function}_arguments")(parser)
    return getattr(module, f"run_{function}"), parser
