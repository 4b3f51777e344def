"""Reopening a session in its agent, in its folder."""

import os
import shlex
import signal
import sys
from typing import NamedTuple, NoReturn

from recall.errors import RecallError
from recall.paths import abbreviate
from recall.processes import external_environment
from recall.records import Session
from recall.store import sessions
from recall.store.database import Store

# A link can come from an imported backup, and other schemes can run anything.
_OPENED_LINKS = ("https://", "obsidian://open?", "cursor://anysphere.cursor-deeplink/composer/")


class Resumption(NamedTuple):
    session: Session  # for a subagent, the session that started it
    command: list[str]

    def as_shell_line(self) -> str:
        folder = self.session.project
        return (f"cd {shlex.quote(folder)} && " if folder else "") + shlex.join(self.command)


def prepare(store: Store, session: Session) -> Resumption:
    """Raises, and offers the handoff, if the agent cannot reopen it."""
    seen = {session.id}
    while session.relation == "subagent" and session.parent and session.parent not in seen:
        seen.add(session.parent)
        parents = [s for s in sessions.matching(store, session.parent) if s.id == session.parent]
        session = parents[0] if parents else session
    if link := _link(session):
        opener = "open" if sys.platform == "darwin" else "xdg-open"
        return Resumption(session._replace(project=None), [opener, link])
    if command := session.resume_command:
        return Resumption(session, command)
    if session.link:
        raise RecallError(f"{session.id} is not reopened by a command. Open {session.link}")
    if session.source_gone:
        raise _refusal(session, "its transcript is gone, and only recall still has it")
    raise _refusal(session, f"the {session.source} plugin has no command that reopens it")


def _link(session: Session) -> str | None:
    """A link that is safe to open. Some plugins give one as their `resume` template."""
    from urllib.parse import quote

    link = session.link or (session.resume_template or "").replace("{id}", quote(session.native_id))
    return link if link.startswith(_OPENED_LINKS) else None


def locate(resumption: Resumption) -> str:
    """The agent's program. Raises if it, or the session's folder, is missing."""
    from shutil import which

    session, command = resumption
    program = which(command[0])
    if not program:
        raise _refusal(session, f"`{command[0]}` is not on PATH")
    if session.project and not os.path.isdir(session.project):
        raise _refusal(session, f"its folder {abbreviate(session.project)} is gone")
    return os.path.abspath(program)


def start(resumption: Resumption) -> NoReturn:
    """Become the agent. No shell is involved. The store must be closed, the terminal restored."""
    session, command = resumption
    # Looked up before changing folder, so that the project cannot supply the program.
    program = locate(resumption)
    environment = external_environment()
    if session.project:
        os.chdir(session.project)
        environment["PWD"] = os.getcwd()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would too
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, command, environment)


def _refusal(session: Session, reason: str) -> RecallError:
    return RecallError(
        f"cannot resume {session.id}: {reason}. Hand it to any agent instead:\n"
        f'  recall last --session {shlex.quote(session.id)} | claude -p "continue this"'
    )
