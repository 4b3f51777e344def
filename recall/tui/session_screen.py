"""What both the list and the reader can do with a session: resume it, and copy from it."""

import os
import subprocess
from contextlib import suppress
from functools import partial
from typing import ClassVar, TypeVar

from textual.binding import BindingType
from textual.screen import Screen
from textual.strip import Strip

from recall import times
from recall.agents import resume
from recall.api.reading import Recall
from recall.errors import RecallError
from recall.text import one_line, plural, sanitise
from recall.tui.document import Document
from recall.tui.lanes import Lane
from recall.tui.lines import line, wrapped
from recall.tui.picker import Choice, Picker
from recall.tui.widgets import Conversation, Lines

Outcome = TypeVar("Outcome")

SESSION_KEYS: list[BindingType] = [("ctrl+o", "resume"), ("ctrl+y", "copy"), ("ctrl+l", "related")]
_MESSAGE_SECONDS = 6
_MESSAGE_LINES = 4
_COPIES = (
    Choice("message", "message", "the one with the bar beside it"),
    Choice("id", "id", "for `recall show` and `recall resume`"),
    Choice("handoff", "handoff", "for another agent to go on from"),
    Choice("command", "command", "resumes it from a shell"),
)


class SessionScreen(Screen[Outcome]):
    BINDINGS: ClassVar[list[BindingType]] = []

    def __init__(self, history: Recall) -> None:
        super().__init__()
        self.history = history
        self.lanes: list[Lane] = []
        self.conversation = Conversation()
        self.message_line = Lines(self._draw_message)
        self._message = ("", "")
        self._errands = self.lane()

    def lane(self) -> Lane:
        self.lanes.append(Lane(self, self.refuse))
        return self.lanes[-1]

    def say(self, text: str, look: str = "green") -> None:
        self._message = message = (text, look)
        self.message_line.refresh(layout=True)
        if text:
            self.set_timer(_MESSAGE_SECONDS, partial(self._unsay, message))

    def _unsay(self, message: tuple[str, str]) -> None:
        if self._message is message:
            self.say("")

    def refuse(self, reason: str) -> None:
        self.say(reason, "red")

    def _draw_message(self, width: int) -> list[Strip]:
        text, look = self._message
        rows = wrapped(text, max(width - 1, 1), look)[:_MESSAGE_LINES] if text else []
        return [line((" ", "")) + row for row in rows]

    def action_resume(self) -> None:
        if document := self.conversation.document:
            self._errands.run(partial(_startable, document), self.app.exit)

    def action_copy(self) -> None:
        def chosen(choice: Choice | None) -> None:
            if choice and document:
                job = partial(_copy, document, document.current, choice.value)
                self._errands.run(job, partial(self._copied, choice.value))

        if document := self.conversation.document:
            self.app.push_screen(Picker("Copy", _COPIES), chosen)

    def _copied(self, what: str, text: str) -> None:
        self.app.copy_to_clipboard(text)
        self.say(f"copied the {what}: {one_line(text, 50)}")


def _startable(document: Document) -> resume.Resumption:
    """Raises while the browser is still there to show why."""
    resumption = document.history.admin.resumption(document.session)
    resume.locate(document.history.caller, resumption)
    return resumption


def _copy(document: Document, index: int, what: str) -> str:

    history, session = document.history, document.session
    if what == "message":
        if not (event := document.event(index)):
            raise RecallError("that message has just been purged.")
        text = event.text
    elif what == "handoff":
        text = history.handoff(session).text
    else:
        text = session.id if what == "id" else history.admin.resumption(session).as_shell_line()
    text = sanitise(text)
    copy_with_programs(text)
    return text


def facts(document: Document) -> Strip:
    session, caller = document.session, document.history.caller
    notes = [times.short(session.started), plural(session.events, "event"), session.relation]
    notes.append("source gone" if session.source_gone else None)
    return line(
        (
            f" {one_line(caller.abbreviate(session.project), 200)} " if session.project else "",
            "cyan",
        ),
        (f" {'  '.join(filter(None, notes))} ", "dim"),
    )


def copy_with_programs(text: str) -> None:
    commands = [["tmux", "load-buffer", "-w", "-"]] if os.environ.get("TMUX") else []
    if not os.environ.get("SSH_CONNECTION"):  # pbcopy would fill the far machine's clipboard
        commands.append(["pbcopy"])
    if os.environ.get("WAYLAND_DISPLAY"):
        commands.append(["wl-copy"])
    elif os.environ.get("DISPLAY"):
        commands += [["xclip", "-selection", "clipboard"], ["xsel", "--clipboard", "--input"]]
    for command in commands:
        with suppress(OSError, subprocess.TimeoutExpired):  # most machines lack most of them
            subprocess.run(
                command,
                input=text.encode(errors="replace"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "LC_ALL": "en_US.UTF-8"},  # pbcopy decodes by it
                timeout=2,
            )
