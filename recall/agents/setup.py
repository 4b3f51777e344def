"""Working out what connecting or disconnecting agents changes, and changing it safely."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from recall import atomic
from recall.agents import known
from recall.agents.known import Agent
from recall.agents.parts import Part
from recall.caller import Caller
from recall.errors import RecallError, UsageError
from recall.insights import trigger

BACKUP_SUFFIX = ".recall-backup"
_BOM = "\ufeff"
_LARGEST_FILE = 64 << 20


class SetupStep(NamedTuple):
    agent: Agent
    part: Part
    is_removal: bool


class SetupPlan(NamedTuple):
    agents: list[Agent]
    changes: list[SetupStep]
    problems: list[str]  # files that stay untouched, and why


def choose_agents(
    caller: Caller, names: list[str], *, synthesis: bool, remove: bool
) -> list[Agent]:
    """Those named, or else those that are installed."""
    agents = known.named(caller, names or (["claude"] if synthesis else [])) or [
        agent for agent in known.all_agents(caller) if remove or agent.is_installed(caller)
    ]
    if synthesis and all(agent.name != "claude" for agent in agents):
        raise UsageError("--synthesis is for Claude Code. Run `recall setup claude --synthesis`.")
    if synthesis or remove or os.path.exists(trigger.switch_path(caller)):
        return known.with_synthesis(caller, agents, alone=synthesis and remove)
    return agents


def plan(caller: Caller, agents: list[Agent], *, remove: bool) -> SetupPlan:
    changes, problems = [], []
    handled = _parts_in_use_beside(caller, agents) if remove else set()
    for agent in agents:
        for part in agent.parts:
            if part in handled:
                continue
            handled.add(part)
            try:
                before, after = _texts(caller, part, remove)
                if before != after:
                    changes.append(SetupStep(agent, part, remove))
            except RecallError as error:
                problems.append(str(error))
    return SetupPlan(agents, changes, problems)


def apply(caller: Caller, change: SetupStep) -> None:
    """Reads the file afresh: its agent may have written it while the user was deciding."""
    path = change.part.path
    before, after = _texts(caller, change.part, change.is_removal)
    try:
        is_only_ours = not after and change.part.added_to("") == before
        if before and not is_only_ours:
            atomic.write(path + BACKUP_SUFFIX, before.encode())
        if after or os.path.islink(path):
            atomic.write(os.path.realpath(path), after.encode())
        else:
            os.remove(path)
            if os.path.basename(path) == "SKILL.md":
                with suppress(OSError):
                    os.rmdir(os.path.dirname(path))
    except OSError as error:
        raise _untouched(caller, path, error.strerror) from error


def _parts_in_use_beside(caller: Caller, leaving: Iterable[Agent]) -> set[Part]:
    """Several agents read one copy of the skill, which stays while any is connected."""
    names = {agent.name for agent in leaving}
    in_use: set[Part] = set()
    for agent in known.all_agents(caller):
        with suppress(RecallError):
            if (
                agent.name not in names
                and len(set(_texts(caller, agent.parts[0], remove=True))) > 1
            ):
                in_use.update(agent.parts)
    return in_use


def _texts(caller: Caller, part: Part, remove: bool) -> tuple[str, str]:
    """The file as it is, and as it is to be."""
    try:
        before = _read(part.path)
        after = _without(part, before) if remove else _edited(part, before, remove=False)
    except OSError as error:
        raise _untouched(caller, part.path, error.strerror) from error
    except UnicodeError as error:
        raise _untouched(caller, part.path, "it is not UTF-8 text") from error
    except (ValueError, RecursionError) as error:
        raise _untouched(caller, part.path, str(error)) from error
    if after != before and os.path.exists(part.path) and not os.access(part.path, os.W_OK):
        raise _untouched(caller, part.path, "it is read-only")
    return before, after


def _without(part: Part, text: str) -> str:
    """If nothing else has changed since the part was added, the very text from before."""
    after = _edited(part, text, remove=True)
    if after == text:
        return text
    with suppress(OSError, ValueError):
        earlier = _read(part.path + BACKUP_SUFFIX)
        for candidate in (earlier, ""):
            lacks_part = _edited(part, candidate, remove=True) == candidate
            if lacks_part and _edited(part, candidate, remove=False) == text:
                return candidate
    return after


def _edited(part: Part, text: str, remove: bool) -> str:
    """Keeps the file's byte-order mark and line ends."""
    bom = _BOM if text.startswith(_BOM) else ""
    newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    plain = text.removeprefix(_BOM).replace(newline, "\n")
    edited = part.removed_from(plain) if remove else part.added_to(plain)
    return text if edited == plain else edited and bom + edited.replace("\n", newline)


def _read(path: str) -> str:
    if not os.path.exists(path):
        return ""
    if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:
        raise ValueError(f"it is not a plain file of at most {_LARGEST_FILE >> 20} MB")
    with open(path, encoding="utf-8", newline="") as file:
        return file.read()


def _untouched(caller: Caller, path: str, reason: str | None) -> RecallError:
    return RecallError(
        f"left {caller.abbreviate(path)} untouched: {reason}. Fix that, then run this again."
    )
