"""What is stored, as every other part of recall sees it. Times are milliseconds since 1970, UTC."""

from typing import NamedTuple

KINDS = ("session", "memory", "note", "commit", "insight")
EVENT_TYPES = (
    "user", "assistant", "thinking", "tool_call", "tool_result", "summary", "task", "note", "commit"
)  # fmt: skip
TOOL_TYPES = ("tool_call", "tool_result")
MESSAGE_TYPES = ("user", "assistant", "summary", "task", "note", "commit")
TURN_OPENERS = ("user", "task", "note", "commit")

# The tools of a call that the person typed: `/review the parser` and `!git status`.
SLASH_COMMAND = "slash_command"
USER_SHELL = "user_shell"


def is_prose(event_type: str, tool: str | None) -> bool:
    """Whether an event is written for people, and so is searched by meaning too."""
    return event_type in MESSAGE_TYPES or (event_type == "tool_call" and tool == SLASH_COMMAND)


class Session(NamedTuple):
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
        import shlex

        if not self.resume_template or self.source_gone or self.native_id.startswith("-"):
            return None
        return [word.replace("{id}", self.native_id) for word in shlex.split(self.resume_template)]


class Event(NamedTuple):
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
