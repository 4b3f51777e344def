"""Working out what connecting or disconnecting agents changes, and changing it safely."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from recall import atomic
from recall.agents import known
from recall.agents.known import Agent
from recall.agents.parts import Hook, Part, Server, Switch
from recall.caller import Caller
from recall.errors import RecallError, UsageError
from recall.insights import trigger

BACKUP_SUFFIX = ".recall-backup"
# The first holds the file as set-up found it, for good. The second, as the last change found it.
_BACKUPS = (BACKUP_SUFFIX, f".previous{BACKUP_SUFFIX}")
_BOM = "\ufeff"
_LARGEST_FILE = 64 << 20


class SetupStep(NamedTuple):
    agent: Agent
    part: Part
    is_removal: bool
    label: str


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
                    label = part.label
                    if remove and isinstance(part, Server | Hook):
                        label = part.label_in(before.removeprefix(_BOM))
                    changes.append(SetupStep(agent, part, remove, label))
            except RecallError as error:
                problems.append(str(error))
    return SetupPlan(agents, changes, problems)


def apply(caller: Caller, change: SetupStep) -> None:
    """Reads the file afresh: its agent may have written it while the user was deciding."""
    path = change.part.path
    before, after = _texts(caller, change.part, change.is_removal)
    if before == after:
        return
    try:
        is_switch = isinstance(change.part, Switch)
        is_only_ours = not after and change.part.added_to("") == before
        if os.path.exists(path) and not (is_only_ours or is_switch):
            _back_up(path, before)
        if after or (not is_switch and (os.path.islink(path) or "" in _backups(path))):
            _write(os.path.realpath(path), after)
        else:
            os.remove(path)
            if os.path.basename(path) == "SKILL.md":
                with suppress(OSError):
                    os.rmdir(os.path.dirname(path))
    except OSError as error:
        raise _untouched(caller, path, error.strerror) from error


def _back_up(path: str, text: str) -> None:
    original, previous = (path + suffix for suffix in _BACKUPS)
    if not os.path.lexists(original):
        _write(original, text)
    elif text not in _backups(path):
        _write(previous, text)


def _backups(path: str) -> list[str]:
    """Those that can be read, the latest first."""
    texts = []
    for backup in filter(os.path.exists, (path + suffix for suffix in reversed(_BACKUPS))):
        with suppress(OSError, ValueError):
            texts.append(_read(backup))
    return texts


def _write(path: str, text: str) -> None:
    """Keeps hard links. What root makes in a user's folder is that user's."""
    new, parent = [], path
    while not os.path.exists(parent):
        new.append(parent)
        parent = os.path.dirname(parent)
    found = os.stat(parent)
    if not new and found.st_nlink > 1 and not path.endswith(BACKUP_SUFFIX):
        with open(path, "r+b") as file:
            file.write(text.encode())
            file.truncate()
            os.fsync(file.fileno())
    else:
        atomic.write(path, text.encode())
    for made in new if os.geteuid() == 0 else ():
        with suppress(OSError):
            os.chown(made, found.st_uid, found.st_gid, follow_symlinks=False)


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
    for candidate in (*_backups(part.path), ""):
        with suppress(ValueError):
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
