"""What is stored, as the code below the API sees it, and the kinds of event that it tells apart."""

import shlex
from functools import cache
from typing import Any, NamedTuple

LATEST_TIME = 32_503_680_000_000  # the year 3000; later times are corrupt
KINDS = ("session", "memory", "note", "commit", "insight")
EVENT_TYPES = (
    "user", "assistant", "thinking", "tool_call", "tool_result", "summary", "task", "note", "commit"
)  # fmt: skip
TOOL_TYPES = ("tool_call", "tool_result")

# The tools of a call that the person typed: `/review the parser` and `!git status`.
SLASH_COMMAND = "slash_command"
USER_SHELL = "user_shell"


class EventGroup:
    """Events of some types, and calls of some tools. `sql` is the same test on an event `e`."""

    def __init__(self, types: str, *tools: str) -> None:
        self._types, self._tools = types.split(), tools
        names = [", ".join(map(repr, some)) for some in (self._types, tools)]
        self.sql = "(e.type IN ({}) OR e.type = 'tool_call' AND e.tool IN ({}))".format(*names)

    def includes(self, event_type: str, tool: str | None) -> bool:
        return event_type in self._types or (event_type == "tool_call" and tool in self._tools)

    def __contains__(self, event: Any) -> bool:
        return self.includes(event.type, event.tool)


# What the person asked of the agent, and all that they typed.
PROMPTS = EventGroup("user", SLASH_COMMAND)
TYPED = EventGroup("user", SLASH_COMMAND, USER_SHELL)
# The prompts that state a goal in the person's own words, which `/model` does not.
REQUESTS = EventGroup("user")
# A subagent's task, a note and a commit stand where a conversation has a prompt.
TURN_OPENERS = EventGroup("user task note commit", SLASH_COMMAND)
# Format 1 does not count slash commands in `events.turn`.
STORED_TURN_OPENERS = EventGroup("user task note commit")
DIALOGUE = EventGroup("user assistant", SLASH_COMMAND)
# Whole messages, as opposed to thinking and tools. With slash commands they are the prose, which
# is searched by meaning too. A transcript shows those and the person's own shell commands.
_MESSAGES = "user assistant summary task note commit"
MESSAGES = EventGroup(_MESSAGES)
PROSE = EventGroup(_MESSAGES, SLASH_COMMAND)
TRANSCRIBED = EventGroup(_MESSAGES, SLASH_COMMAND, USER_SHELL)


def reference(session_id: str, number: int) -> str:
    """An event's name, which `recall show` takes."""
    return f"{session_id}#{number}"


NAMESAKE = "~"  # with eight hex digits, it follows an id that another session of the source has


def agents_id(native_id: str) -> str:
    """The id by which the agent itself knows the session."""
    plain, _, suffix = native_id.rpartition(NAMESAKE)
    return (
        plain if plain and len(suffix) == 8 and not suffix.strip("0123456789abcdef") else native_id
    )


_words = cache(shlex.split)  # slow, and a source's sessions share their template


class StoredSession(NamedTuple):
    row: int
    source: str
    native_id: str
    kind: str
    project: str | None
    repository: str | None  # the main checkout, when the project is a worktree or subfolder
    title: str
    started: int
    ended: int
    events: int
    parent: str | None  # a full id
    relation: str | None  # "fork" or "subagent"
    path: str | None
    source_gone: bool
    resume_template: str | None
    link: str | None

    @property
    def id(self) -> str:
        return f"{self.source}:{self.native_id}"

    @property
    def resume_command(self) -> list[str] | None:
        """The arguments that reopen this session in its agent."""
        if not self.resume_template or self.source_gone or self.native_id.startswith("-"):
            return None
        name = agents_id(self.native_id)
        return [word.replace("{id}", name) for word in _words(self.resume_template)]


class StoredEvent(NamedTuple):
    row: int
    session: int  # the session's row
    number: int
    turn: int  # the number of the event that opened the turn
    type: str
    time: int
    tool: str | None
    call: int | None  # shared by a tool call and its result, within a session
    shell: bool  # the text is a shell command, or its output
    error: bool
    inherited: bool
    superseded: bool
    branch: bool  # the conversation was rewound just before this event
    path: str
    line: int | None
    text: str


class Heading(NamedTuple):
    """An event without its text, which is cheap enough to list for the longest session."""

    row: int
    number: int
    turn: int
    type: str
    tool: str | None
    is_shell: bool
    inherited: bool
    length: int
