"""A file's content at any time, its versions, and how sure each is."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, islice
from typing import NamedTuple

from recall import times
from recall.caller import Caller
from recall.errors import NotFoundError
from recall.filters import Filters
from recall.paths import is_within
from recall.privacy.masking import MARKER
from recall.recovery import lines, replay
from recall.recovery.locating import locate
from recall.recovery.replay import FileState, Texts
from recall.results import InSession, RecoveredFile
from recall.shell import effects, programs
from recall.store.database import Store
from recall.store.history import file_records, gaps, sessions
from recall.store.history.file_records import Record, ToolRun
from recall.store.index import fulltext
from recall.text import one_line

_COMMANDS_NAMED = 3
_DOUBTS_NAMED = 8
_PURGED = "a purge took out what may have been a change to it"
_LONGEST_SESSION = 86_400_000


class Recovered(NamedTuple):
    path: str
    text: str | None  # with placeholders for unseen lines; show `content`
    certainty: str  # exact, approximate, deleted or unknown
    reasons: list[str]
    applied: int
    failed: int
    time: int | None  # of the last evidence
    is_sure: bool  # nothing is in doubt, though the file may have been deleted since

    @property
    def content(self) -> str | None:
        """Of a deleted file, what it last held."""
        return self.text and lines.with_gaps_named(self.text)

    def public(self, caller: Caller, first: int = 1, last: int | None = None) -> RecoveredFile:
        """Lines count from 1, and the last is included."""
        every = lines.split(self.text or "")
        return RecoveredFile(
            path=self.path,
            content=self.text and lines.with_gaps_named("".join(every[first - 1 : last]), first),
            certainty=self.certainty,
            reasons=self.reasons,
            applied=self.applied,
            failed=self.failed,
            time=times.local(caller, self.time) if self.time else None,
            first_line=first,
            total_lines=len(every),
        )


class Transition(NamedTuple):
    """What one event made of the file."""

    record: Record
    before: FileState
    after: FileState


def content_at(
    store: Store, typed: str, at: int | None = None, filters: Filters | None = None
) -> Recovered:
    return Files(store, filters).find(typed).recover(at)


def require_content(found: RecoveredFile) -> str:
    if found.content is None:
        listed = "".join(f"\n  {reason}" for reason in found.reasons)
        changes = shlex.join(["recall", "diffs", "--file", found.path])
        raise NotFoundError(f"cannot rebuild {found.path}. For its edits: {changes}{listed}")
    return found.content


class Files:
    """The files that some sessions know of. Keeps what their histories share."""

    def __init__(
        self, store: Store, filters: Filters | None = None, texts: Texts | None = None
    ) -> None:
        self.store = store
        self.scope = replay.sessions_only(store, filters or Filters())
        self.texts = texts or self.stored_texts
        self.moves = file_records.moves(store, self.scope)
        self._histories: dict[str, FileHistory] = {}

    def stored_texts(self, record: Record) -> tuple[str | None, str | None]:
        return (
            file_records.text_at(self.store, record.block, record.old_span),
            file_records.text_at(self.store, record.block, record.text_span),
        )

    def find(self, typed: str) -> "FileHistory":
        return self.history(*locate(self.store, self.scope, typed))

    def history(self, path: str, aliases: tuple[str, ...] = ()) -> "FileHistory":
        if path not in self._histories:
            self._histories[path] = FileHistory(self, path, aliases)
        return self._histories[path]

    def cite(self, place: Record | ToolRun) -> str:
        found = InSession(
            **sessions.public_place(self.store, place.session, place.number, place.time)
        )
        return f"{times.short(found.time)}, {found.reference}"


class FileHistory:
    def __init__(self, files: Files, path: str, aliases: tuple[str, ...]) -> None:
        self.files = files
        self.path = path
        self.aliases = aliases
        self._spellings = [path, *aliases]
        self.records = replay.of_file(files.store, self._spellings, files.scope, files.moves)
        self._effects: dict[tuple[int, int, bool], str | None] = {}
        self._arrivals: dict[int, FileState] = {}

    def until(self, at: int | None) -> list[Record]:
        return [record for record in self.records if at is None or record.time <= at]

    def state_after(self, records: list[Record]) -> FileState:
        state = FileState()
        for transition in self.transitions(replay.starting_points(records)):
            state = transition.after
        return state

    def transitions(
        self, records: list[Record], state: FileState | None = None
    ) -> Iterator[Transition]:
        state = state or FileState()
        for _, group in groupby(records, lambda r: (r.event, r.action == "snapshot", r.time)):
            siblings = list(group)
            first = siblings[0]
            if first.path != self.path:
                state = self._before_move(first)
            elif first.action == "write" and (old := self.files.texts(first)[0]) is not None:
                state = replay.seen(state, first, old)
            before = state
            for record in siblings:
                state = replay.step(state, record, self.files.texts, siblings)
            if first.details.get("to", self.path) != self.path:
                state = before._replace(is_deleted=True)
            yield Transition(first, before, state)

    def _before_move(self, move: Record) -> FileState:
        if move.event not in self._arrivals:
            self._arrivals[move.event] = FileState()  # files that swap names must not loop
            origin = self.files.history(move.path)
            index = next((i for i, r in enumerate(origin.records) if r.event == move.event), 0)
            state = origin.state_after(origin.records[:index])
            for command, _ in islice(origin.commands(state, move.time, move), 1):
                reason = f"before it was moved, {one_line(command.text, 60)!r} may have changed it"
                state = state.doubting(move, reason)
            if origin.is_purged_since(state, move.time):
                state = state.doubting(move, f"before it was moved, {_PURGED}")
            self._arrivals[move.event] = state._replace(base=state.base and move)
        return self._arrivals[move.event]

    def recover(self, at: int | None = None) -> Recovered:
        records = self.until(at)
        if not records:
            first = (
                f" before {times.iso(times.local(self.files.store.caller, self.records[0].time))}"
                if self.records
                else ""
            )
            reason = f"no agent recorded its content{first}"
            return Recovered(self.path, None, "unknown", [reason], 0, 0, None, False)
        last = records[-1]
        recovered = self.judge(self.state_after(records), last, at)
        if at is not None and self._is_undated(last, at):
            reason = "its session records no times, so this is the file at the end of that session"
            certainty = recovered.certainty.replace("exact", "approximate")
            reasons = [*recovered.reasons, reason]
            return recovered._replace(certainty=certainty, reasons=reasons, is_sure=False)
        return recovered

    def _is_undated(self, last: Record, at: int) -> bool:
        session = sessions.by_rows(self.files.store, [last.session])[last.session]
        if session.started != session.ended or at > session.ended + _LONGEST_SESSION:
            return False
        return any(replay.is_change(r) and r.session == last.session for r in self.records)

    def judge(
        self, state: FileState, last: Record, at: int | None, stop: Record | None = None
    ) -> Recovered:
        """How sure the state is at that time, or just before `stop`."""
        cite, text = self.files.cite, state.text
        reasons = [f"{why} ({cite(record)})" for record, why in state.doubts[:_DOUBTS_NAMED]]
        if text is None:
            reasons.insert(0, "no agent recorded its content")
        elif state.is_partial:
            reasons.insert(0, "only parts of it were read, never the whole file at once")
        if text and (numbers := redacted_lines(text)):
            reasons.append(f"secrets are redacted on line {', '.join(map(str, numbers))}")
        if text and "\ufffd" in text:
            reasons.append("it holds U+FFFD, which may stand for bytes that were not UTF-8")
        if self.is_purged_since(state, at):
            reasons.append(_PURGED)
        if state.is_deleted:
            at, stop = last.time, last
        reasons += [
            f"a later command {effect}: {one_line(command.text, 80)} ({cite(command)})"
            for command, effect in islice(self.commands(state, at, stop), _COMMANDS_NAMED)
        ]
        is_sure = not reasons
        certainty = "unknown" if text is None else "exact" if is_sure else "approximate"
        if state.is_deleted:
            moved = last.details.get("to")
            certainty, fate = "deleted", f"moved to {moved}" if moved else "deleted"
            reasons.insert(0, f"it was {fate} ({cite(last)})")
        counts = int(state.applied), state.failed
        return Recovered(self.path, text, certainty, reasons, *counts, last.time, is_sure)

    def is_purged_since(self, state: FileState, at: int | None) -> bool:
        """Whether a change is missing between the state's whole copy and that time."""
        since = state.base.time // 1000 * 1000 if state.base else 0
        return any(since <= time and (at is None or time <= at) for time in self._gaps)

    @cached_property
    def _gaps(self) -> set[int]:
        db = self.files.store.history
        return {time for path in self._spellings for time in gaps.times_of(db, path)}

    def commands(
        self, state: FileState, at: int | None, stop: Record | None
    ) -> Iterator[tuple[ToolRun, str]]:
        """The commands since the state's whole copy that may have changed the file, and how."""
        base = state.base
        if base is None:
            return
        store, is_edited = self.files.store, bool(state.applied)
        for command in file_records.commands(
            store, self.files.scope, *self._suspects, base.time, at
        ):
            if _precedes(command, base) or (stop and not _precedes(command, stop)):
                continue
            key = command.session, command.number, is_edited
            if key not in self._effects:
                self._effects[key] = self.effect_of(command, is_edited)
            if effect := self._effects[key]:
                yield command, effect

    def effect_of(self, command: ToolRun, is_edited: bool) -> str | None:
        found = (_effect(command, path, is_edited) for path in self._spellings)
        return next(filter(None, found), None)

    @cached_property
    def _suspects(self) -> tuple[list[int], list[int]]:
        store = self.files.store
        near = {row for path in self._spellings for row in file_records.sessions_near(store, path)}
        tail = "/".join(self.path.split("/")[-2:])
        return list(near), fulltext.calls_mentioning(store, tail)


def _effect(command: ToolRun, path: str, is_edited: bool) -> str | None:
    if not command.is_shell:
        return programs.NAMES if os.path.basename(path) in command.text else None
    effect = effects.effect(command.text, path, command.project)
    if effect == programs.MERGES and programs.reports_nothing_to_merge(command.output()):
        return None
    if not effect and is_edited and is_within(path, command.project or "/"):
        effect = programs.TIDIES if programs.reports_rewriting(command.output()) else None
    if effect != programs.TIDIES:
        return effect
    return effect if is_edited and not programs.reports_leaving(command.output(), path) else None


def _precedes(command: ToolRun, record: Record) -> bool:
    if command.time == record.time and command.session == record.session:
        return command.place <= record.place
    return command.time < record.time


def redacted_lines(text: str) -> list[int]:
    numbers, line, position = [], 1, 0
    for mark in re.finditer(MARKER.decode(), text) if "[REDACTED:" in text else ():
        line += text.count("\n", position, mark.start())
        position = mark.start()
        numbers.append(line)
    return list(dict.fromkeys(numbers))
