"""Reopening a session in its agent, in its folder."""

import os
import shlex
import sys
from typing import NamedTuple
from urllib.parse import quote

from recall.caller import Caller
from recall.errors import RecallError
from recall.records import StoredSession
from recall.store.database import Store
from recall.store.history import agent_homes, sessions

# A link can come from an imported backup, and other schemes can run anything.
_OPENED_LINKS = ("https://", "obsidian://open?", "cursor://anysphere.cursor-deeplink/composer/")


class Resumption(NamedTuple):
    session_id: str  # for a subagent, of the session that started it
    folder: str | None
    command: list[str]
    variables: dict[str, str | None]  # they lead to the agent's home; None takes one away

    def as_shell_line(self) -> str:
        line = agent_homes.shell_line(self.variables, self.command)
        return f"cd {shlex.quote(self.folder)} && {line}" if self.folder else line


def prepare(store: Store, session: StoredSession) -> Resumption:
    """Raises, and offers the handoff, if the agent cannot reopen it."""
    seen = {session.id}
    while session.relation == "subagent" and session.parent and session.parent not in seen:
        seen.add(session.parent)
        session = sessions.named(store, session.parent) or session
    if link := _link(session):
        opener = "open" if sys.platform == "darwin" else "xdg-open"
        return Resumption(session.id, None, [opener, link], {})
    if command := session.resume_command:
        if (folder := session.project) and not os.path.isdir(folder):
            raise _refusal(session.id, f"its folder {store.caller.abbreviate(folder)} is gone")
        return Resumption(session.id, folder, command, agent_homes.variables_for(store, session))
    if session.link:
        raise RecallError(f"{session.id} is not reopened by a command. Open {session.link}")
    if session.source_gone:
        raise _refusal(session.id, "its transcript is gone, and only recall still has it")
    raise _refusal(session.id, f"the {session.source} plugin has no command that reopens it")


def _link(session: StoredSession) -> str | None:
    """A link that is safe to open. Some plugins give one as their `resume` template."""
    link = session.link or (session.resume_template or "").replace("{id}", quote(session.native_id))
    return link if link.startswith(_OPENED_LINKS) else None


def locate(caller: Caller, resumption: Resumption) -> str:
    """The agent's program."""
    if not (program := caller.find_program(resumption.command[0])):
        raise _refusal(resumption.session_id, f"`{resumption.command[0]}` is not on PATH")
    return program


def _refusal(session_id: str, reason: str) -> RecallError:
    return RecallError(
        f"cannot resume {session_id}: {reason}. Hand it to any agent instead:\n"
        f'  recall last --session {shlex.quote(session_id)} | claude -p "continue this"'
    )
