"""Working out what connecting or disconnecting agents changes, and changing it safely."""

import os
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from recall.agents import known
from recall.agents.known import Agent
from recall.agents.parts import Part
from recall.errors import RecallError
from recall.paths import abbreviate

BACKUP_SUFFIX = ".recall-backup"
_BOM = "\ufeff"
_LARGEST_FILE = 64 << 20


class Change(NamedTuple):
    agent: Agent
    part: Part
    is_removal: bool


class Plan(NamedTuple):
    changes: list[Change]
    problems: list[str]  # files that stay untouched, and why


def plan(agents: list[Agent], *, remove: bool) -> Plan:
    changes, problems = [], []
    handled = _parts_in_use_beside(agents) if remove else set()
    for agent in agents:
        for part in agent.parts:
            if part in handled:
                continue
            handled.add(part)
            try:
                before, after = _texts(part, remove)
                if before != after:
                    changes.append(Change(agent, part, remove))
            except RecallError as error:
                problems.append(str(error))
    return Plan(changes, problems)


def apply(change: Change) -> None:
    """Reads the file afresh: its agent may have written it while the user was deciding."""
    path = change.part.path
    before, after = _texts(change.part, change.is_removal)
    try:
        is_only_ours = not after and change.part.added_to("") == before
        if before and not is_only_ours:
            _write(path + BACKUP_SUFFIX, before)
        if after or os.path.islink(path):
            _write(os.path.realpath(path), after)
        else:
            os.remove(path)
            if os.path.basename(path) == "SKILL.md":
                with suppress(OSError):
                    os.rmdir(os.path.dirname(path))
    except OSError as error:
        raise _untouched(path, error.strerror) from error


def _parts_in_use_beside(leaving: Iterable[Agent]) -> set[Part]:
    """Several agents read one copy of the skill, which stays while any is connected."""
    names = {agent.name for agent in leaving}
    in_use: set[Part] = set()
    for agent in known.all_agents():
        with suppress(RecallError):
            if agent.name not in names and len(set(_texts(agent.parts[0], remove=True))) > 1:
                in_use.update(agent.parts)
    return in_use


def _texts(part: Part, remove: bool) -> tuple[str, str]:
    """The file as it is, and as it is to be."""
    try:
        before = _read(part.path)
        after = _without(part, before) if remove else _edited(part, before, remove=False)
    except OSError as error:
        raise _untouched(part.path, error.strerror) from error
    except UnicodeError as error:
        raise _untouched(part.path, "it is not UTF-8 text") from error
    except (ValueError, RecursionError) as error:
        raise _untouched(part.path, str(error)) from error
    if after != before and os.path.exists(part.path) and not os.access(part.path, os.W_OK):
        raise _untouched(part.path, "it is read-only")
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


def _write(path: str, text: str) -> None:
    """All or nothing. A new file is private, since settings may come to hold keys."""
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=folder, prefix=".recall-")
    try:
        with open(descriptor, "w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        if os.path.exists(path):
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _untouched(path: str, reason: str | None) -> RecallError:
    return RecallError(
        f"left {abbreviate(path)} untouched: {reason}. Mend that, then run this again."
    )
