"""One module a command, imported only when it is run.

Each has `arguments(parser)` and `run(args, terminal)`, which may return an exit status.
"""

from typing import NamedTuple


class Command(NamedTuple):
    module: str
    group: str
    summary: str


COMMANDS = {
    "search": Command("search", "Find", "search all history; the default command"),
    "browse": Command("browse", "Find", "search as you type, read and resume"),
    "sessions": Command("sessions", "Find", "list sessions, newest first"),
    "session": Command("session", "Find", "list the sessions that best match a query"),
    "related": Command("related", "Find", "list other sessions on the same topic"),
    "show": Command("show", "Read", "print a transcript, or a part of one"),
    "last": Command("last", "Read", "hand the latest session over to another agent"),
    "resume": Command("resume", "Read", "reopen a session in its agent"),
    "timeline": Command("timeline", "Activity", "prompts, edits, commands and commits in order"),
    "conversation": Command("conversation", "Activity", "messages of all sessions, interleaved"),
    "history": Command("history", "Activity", "what you typed"),
    "errors": Command("errors", "Activity", "failures, grouped, with the edits that mended them"),
    "projects": Command("projects", "Activity", "projects, with their sessions and activity"),
    "symbols": Command("symbols", "Activity", "functions, classes and types that agents saw"),
    "file": Command("file", "Files", "print a file as an agent last saw it"),
    "diffs": Command("diffs", "Files", "the changes that agents made"),
    "file-history": Command("file_history", "Files", "a file's versions"),
    "reconstruct": Command("reconstruct", "Files", "bring back a lost file"),
    "synthesize": Command("synthesize", "Learn", "distil history into Markdown insights"),
    "index": Command("index", "Keep", "bring the store up to date"),
    "sources": Command("sources", "Keep", "list, add or remove what is read"),
    "plugin": Command("plugin", "Keep", "list, install, remove, write or test plugins"),
    "watch": Command("watch", "Keep", "stay current in the background"),
    "serve": Command("serve", "Keep", "stay current in the foreground"),
    "status": Command("status", "Keep", "counts and sizes"),
    "doctor": Command("doctor", "Keep", "check everything, and name the mend for each fault"),
    "purge": Command("purge", "Keep", "forget something for good"),
    "export": Command("export", "Keep", "write a backup"),
    "import": Command("import_", "Keep", "merge a backup from this or another machine"),
    "setup": Command("setup", "Connect", "give your agents this memory"),
    "mcp": Command("mcp", "Connect", "the MCP server that agents start"),
    "hook": Command("hook", "Connect", "the hook that agents run"),
    "completion": Command("completion", "Connect", "print shell completion for bash, zsh or fish"),
}

ALIASES = {"find": "search", "ingest": "index"}
