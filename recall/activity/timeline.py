"""Prompts, edits, commands, failures and commits of all agents, and their messages, in order."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from recall.filters import Filters
from recall.records import DIALOGUE, PROMPTS, TYPED, StoredEvent
from recall.recovery import replay
from recall.results import Activity, Event
from recall.shell import diagnostics
from recall.store.database import Store
from recall.store.history import events, file_records, sessions
from recall.store.history.file_records import Record
from recall.store.history.scope import Scope

BREAK = 3_600_000  # milliseconds of quiet that end a stretch of work
_SAME_COMMIT = 600_000


class Entry(NamedTuple):
    event: StoredEvent
    kind: str  # prompt, edit, command, failure or commit
    text: str
    paths: tuple[str, ...] = ()
    problem: str | None = None


def entries(
    store: Store, filters: Filters, limit: int, offset: int, *, last: bool
) -> list[Activity]:
    """Newest first. With `last`, only those since the last break."""
    scope = Scope(store, _latest_stretch(store, filters) if last else filters)
    work = _work(store, events.newest(store, scope, events.WORK))
    found = []
    for event, kind, text, paths, problem in islice(
        _without_repeated_commits(work), offset, offset + limit
    ):
        shown = events.public(store, event._replace(text=text, error=kind == "failure"))
        found.append(Activity(**vars(shown), kind=kind, paths=list(paths), problem=problem))
    return found


def typed(store: Store, filters: Filters, limit: int, offset: int) -> list[Event]:
    return _latest(store, filters, TYPED.sql, limit, offset)


def conversation(
    store: Store, filters: Filters, limit: int, offset: int, *, with_tools: bool
) -> list[Event]:
    condition = events.IN_CONVERSATION if with_tools else DIALOGUE.sql
    is_chosen = filters.types or filters.tool or filters.kinds
    return _latest(store, filters, "1" if is_chosen else condition, limit, offset)


def _latest(store: Store, filters: Filters, condition: str, limit: int, offset: int) -> list[Event]:
    found = islice(events.newest(store, Scope(store, filters), condition), offset, offset + limit)
    return [events.public(store, e) for e in events.in_order(store, [row for row, _ in found])]


def _latest_stretch(store: Store, filters: Filters) -> Filters:
    """The filters, narrowed to the work since the last break."""
    start = None
    past = filters._replace(until=filters.until or sessions.horizon())
    for _, time in events.newest(store, Scope(store, past), events.IN_CONVERSATION):
        if start is not None and start - time > BREAK:
            break
        start = time
    return filters if start is None else past._replace(since=start)


def edits(store: Store, scope: Scope, span: tuple[int, int] | None = None) -> Iterator[Entry]:
    """Newest first."""
    found = events.newest(store, scope, events.FILE_CHANGES, span)
    return (entry for entry in _work(store, found) if entry.kind == "edit")


def _work(store: Store, newest: Iterator[tuple[int, int]]) -> Iterator[Entry]:
    for batch in events.in_batches(newest):
        partners = file_records.partners(store, batch)
        both = [*batch, *partners.values()]
        found = events.by_rows(store, both)
        made: dict[int, list[Record]] = {}
        for record in replay.effective(file_records.of_events(store, both)):
            if replay.is_change(record):
                made.setdefault(record.event, []).append(record)
        for row in filter(found.__contains__, batch):
            if entry := _entry(found[row], found.get(partners.get(row, 0)), made.get(row, [])):
                yield entry


def _entry(event: StoredEvent, partner: StoredEvent | None, made: list[Record]) -> Entry | None:
    if made:
        paths = tuple(dict.fromkeys(str(r.details.get("to", r.path)) for r in made))
        return Entry(event, "edit", "\n".join(paths), paths)
    if event in PROMPTS:
        return Entry(event, "prompt", event.text)
    if event.type == "commit":
        return Entry(event, "commit", event.text)
    if event.shell and event.type == "tool_call":
        return _command(event, partner)
    if event.error and not event.shell:
        subject = partner.text.partition("\n")[0] if partner else ""
        text = f"{event.tool or 'tool'} {subject}".strip()
        return Entry(event, "failure", text, problem=diagnostics.reason(event.text, is_first=True))
    return None


def _command(call: StoredEvent, result: StoredEvent | None) -> Entry:
    if result and (problem := diagnostics.of_command(call.text, result.text, result.error)):
        return Entry(call, "failure", call.text, problem=problem.message)
    if result and "git" in call.text and "commit" in call.text:
        report = re.search(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,40}\] (.+)", result.text)
        if report:
            return Entry(call, "commit", report[1])
    return Entry(call, "command", call.text)


def _without_repeated_commits(found: Iterator[Entry]) -> Iterator[Entry]:
    """An agent's commit may also be known from the repository's log."""
    seen: dict[str, StoredEvent] = {}
    for entry in found:
        if entry.kind == "commit":
            subject = entry.text.partition("\n")[0].strip()
            other, seen[subject] = seen.get(subject), entry.event
            is_pair = other and other.type != entry.event.type
            if other and is_pair and other.time - entry.event.time < _SAME_COMMIT:
                continue
        yield entry
