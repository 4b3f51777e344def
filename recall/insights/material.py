"""Choosing the turns that have not been read, and condensing them to a budget."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from recall import times
from recall.filters import Filters
from recall.insights.pages import Ledger, session_key
from recall.paths import is_within
from recall.privacy.ignore import IgnoreRules
from recall.privacy.redaction import Redactor
from recall.records import StoredSession, reference
from recall.shell import diagnostics
from recall.store.database import Store
from recall.store.history import events, insights, sessions
from recall.store.history.insights import Step
from recall.store.history.scope import Scope
from recall.text import fair_shares, one_line, sanitise

FIRST_RUN_TURNS = 50
BYTES_PER_TOKEN = 4

_SHORTEST_TURN = 700  # bytes; rather than cut turns shorter, the slightest are left out
_LONGEST_TURN = 4_000
_LABEL = 90  # room for a turn's id, date and speakers
_BARE_COMMAND = 20  # bytes
_FILES_NAMED = 5
_CUT = " […] "
_OWN_COMMAND = re.compile(r"/(?:recall:)?(?:synthesize|search-history)\b")


class Exchange(NamedTuple):
    """One or more turns: prompts, and what followed until the first prompt after a reply."""

    session: StoredSession
    steps: list[Step]
    reply: Step  # the closing one. A turn that was read and went on has a new one


class Excerpt(NamedTuple):
    """A session's unread turns, as the model gets them."""

    session: StoredSession
    short_id: str
    text: str
    citations: dict[str, str]  # from short id to full
    replies: list[int]  # of all its unread turns, those left out for the budget included


def tokens(text: str) -> int:
    """An estimate."""
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


def unread(
    store: Store, filters: Filters, ledger: Ledger, *, backfill: bool
) -> tuple[list[Exchange], dict[str, int]]:
    """The turns to read, and the starts of the sources that have none yet."""
    starts = ledger.starts
    unstarted = [source for source in filters.sources if source not in starts]
    takes_older = backfill or filters.since is not None or filters.until or filters.session
    earliest = 0 if takes_older or unstarted else min(starts[name] for name in filters.sources)
    rules = IgnoreRules(store.caller)
    turns = [
        turn
        for session in insights.conversations(store, Scope(store, filters), earliest)
        if not rules.covers_session(session.path or "", session.project, session.repository)
        for turn in _turns(store, session)
        if (filters.since or 0) <= turn.reply.time <= (filters.until or turn.reply.time)
    ]
    moments = sorted(turn.reply.time for turn in turns if turn.session.source in unstarted)
    new_starts = dict.fromkeys(unstarted, min(moments[-FIRST_RUN_TURNS:], default=0))
    read = {key: set(numbers) for key, numbers in ledger.read.items()}
    starts = new_starts | starts
    chosen = [
        turn
        for turn in turns
        if (takes_older or turn.reply.time >= starts[turn.session.source])
        and turn.reply.number not in read.get(session_key(turn.session), ())
    ]
    # The latest turns of one project say nothing of where the others should start.
    return chosen, new_starts if moments and filters == Filters(sources=filters.sources) else {}


def _turns(store: Store, session: StoredSession) -> Iterator[Exchange]:
    steps: list[Step] = []
    reply, is_own = None, False
    for step in insights.steps(store, session.row):
        if step.is_prompt:
            if reply:
                yield Exchange(session, steps, reply)
                steps, reply = [], None
            # A /clear or /model that led to no reply says nothing.
            steps = [s for s in steps if not (s.is_slash_command and s.length < _BARE_COMMAND)]
            # What an agent says to recall's own commands only retells insights and history.
            is_own = step.is_slash_command and bool(_OWN_COMMAND.match(_text(store, step)))
        if not is_own and (steps or step.is_prompt):
            steps.append(step)
            reply = step if step.is_reply else reply
    if reply:
        yield Exchange(session, steps, reply)


def _text(store: Store, step: Step) -> str:
    return events.by_rows(store, [step.row])[step.row].text


def excerpts(store: Store, turns: list[Exchange], session_tokens: int) -> list[Excerpt]:
    """Project by project, and oldest first, so that a change of mind comes after what it undoes."""
    by_session = defaultdict(list)
    for turn in turns:
        by_session[turn.session].append(turn)
    condenser = _Condenser(store, session_tokens * BYTES_PER_TOKEN)
    ordered = sorted(by_session, key=lambda s: (s.repository or s.project or "", s.ended, s.id))
    return [condenser.excerpt(session, by_session[session]) for session in ordered]


class _Condenser:
    def __init__(self, store: Store, session_bytes: int) -> None:
        self._store = store
        self._budget = session_bytes
        self._rules = IgnoreRules(store.caller)
        # Stored text is redacted already, but not by patterns that the user has added since.
        self._redactor = Redactor(store.caller)

    def excerpt(self, session: StoredSession, turns: list[Exchange]) -> Excerpt:
        project = self._store.caller.abbreviate(session.repository or session.project or "none")
        header = _shortened(self._clean(f"=== Session in project {one_line(project, 300)}"), 200)
        room = self._budget - len(header.encode())
        failures = {turn.reply.row: self._last_failure(turn) for turn in turns}
        kept = _most_useful(turns, failures, room)
        name = sessions.short_id(self._store, session)
        labels = [reference(name, turn.steps[0].number) for turn in kept]
        parts = [self._parts(turn, failures[turn.reply.row]) for turn in kept]
        needs = [
            min(_LONGEST_TURN, _LABEL + sum(len(p.encode()) + 1 for p in some)) for some in parts
        ]
        texts = [header]
        for turn, label, some, share in zip(
            kept, labels, parts, fair_shares(needs, room), strict=True
        ):
            line = f"\n--- {label} {times.local(self._store.caller, turn.reply.time).date()}"
            left = share - len(line.encode()) - len(some) - 1
            sizes = fair_shares([len(part.encode()) for part in some], left)
            texts += [line, *filter(None, map(_shortened, some, sizes))]
        return Excerpt(
            session,
            name,
            "\n".join(texts),
            {
                label: reference(session.id, turn.steps[0].number)
                for label, turn in zip(labels, kept, strict=True)
            },
            [turn.reply.number for turn in turns],
        )

    def _parts(self, turn: Exchange, failure: list[str]) -> list[str]:
        """The prompts, the last failure, the files changed, the fullest remark and the reply."""
        said = [step for step in turn.steps if step.is_prompt][-3:]
        parts = [f"User: {self._read(step)}" for step in said]
        parts += failure
        remarks = [step for step in turn.steps if step.is_reply and step is not turn.reply]
        fullest = max(remarks, key=lambda step: step.length, default=None)
        if fullest and fullest.length > 200:
            room = 1_200 if turn.reply.length > 600 else _LONGEST_TURN
            parts.append(f"Agent, earlier: {_shortened(self._read(fullest), room)}")
        if paths := self._files(turn):
            parts.append(self._clean(f"Changed: {', '.join(paths[:_FILES_NAMED])}"))
        return [*parts, f"Agent: {self._read(turn.reply)}"]

    def _last_failure(self, turn: Exchange) -> list[str]:
        calls = {step.call: step for step in turn.steps if not step.is_shell_result}
        for result in reversed(turn.steps):
            if result.is_shell_result and result.call is not None and result.call in calls:
                command, output = _text(self._store, calls[result.call]), _text(self._store, result)
                if diagnostics.of_command(command, output, result.is_error):
                    command = self._clean(command)  # the message is cut, so it is found again
                    if problem := diagnostics.of_command(command, self._clean(output), True):
                        return [f"Failed: {one_line(command, 120)} → {problem.message}"]
        return []

    def _files(self, turn: Exchange) -> list[str]:
        project, span = turn.session.project, (turn.steps[0].number, turn.reply.number)
        return [
            os.path.relpath(path, project)
            for path in insights.files_changed(self._store, turn.session.row, *span)
            if project and is_within(path, project) and not self._rules.covers_file(path, project)
        ]

    def _read(self, step: Step) -> str:
        return self._clean(_text(self._store, step))

    def _clean(self, text: str) -> str:
        """Before any cut, which could leave half a secret. History cannot pose as a heading."""
        redacted: str = self._redactor.redact_value(sanitise(text).strip())
        return re.sub(r"\n\s*\n", "\n", redacted).replace("\n", "\n ")


def _most_useful(
    turns: list[Exchange], failures: dict[int, list[str]], room: int
) -> list[Exchange]:
    def weight(turn: Exchange) -> int:
        said = sum(min(step.length, 600) for step in turn.steps if step.is_prompt)
        return 2 * said + min(turn.reply.length, 1_500) + 300 * len(failures[turn.reply.row])

    chosen: set[int] = set()
    for turn in sorted(turns, key=weight, reverse=True):
        size = sum(step.length for step in turn.steps if step.is_error or not step.is_shell_result)
        room -= min(_SHORTEST_TURN, _LABEL + size)
        if chosen and room < 0:
            break
        chosen.add(turn.reply.row)
    return [turn for turn in turns if turn.reply.row in chosen]


def _shortened(text: str, size: int) -> str:
    """Its start and end, in at most `size` bytes."""
    data = text.encode()
    if len(data) > size:
        if (room := size - len(_CUT.encode())) < 3:
            return ""
        data = data[: room - room // 3] + _CUT.encode() + data[-(room // 3) :]
    return data.decode(errors="ignore")
