"""Prompts, edits, commands, failures and commits of all agents, and their messages, in order."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from recall.activity import diagnostics
from recall.filters import Filters
from recall.records import SLASH_COMMAND, Event, Session
from recall.recovery import evidence
from recall.store import activity, events, file_records, sessions
from recall.store.database import Store
from recall.store.file_records import Record
from recall.store.scope import Scope

BREAK = 3_600_000  # milliseconds of quiet that end a stretch of work
_SAME_COMMIT = 600_000


class Entry(NamedTuple):
    event: Event
    kind: str  # prompt, edit, command, failure or commit
    text: str
    paths: tuple[str, ...] = ()
    problem: str | None = None


def entries(store: Store, scope: Scope, limit: int, offset: int = 0) -> list[Entry]:
    """Newest first."""
    work = _work(store, activity.newest(store, scope, activity.WORK))
    return list(islice(_without_repeated_commits(work), offset, offset + limit))


def latest_stretch(store: Store, filters: Filters) -> Filters:
    """The filters, narrowed to the work since the last break."""
    start = None
    for _, time in activity.newest(store, Scope(store, filters), activity.MESSAGES_AND_TOOLS):
        if start is not None and start - time > BREAK:
            break
        start = time
    return filters if start is None else filters._replace(since=start)


def latest(
    store: Store, filters: Filters, condition: str, limit: int, offset: int = 0
) -> list[Event]:
    """The events that meet one of `activity`'s conditions, newest first."""
    found = activity.newest(store, Scope(store, filters), condition)
    return list(events.in_order(store, [row for row, _ in islice(found, offset, offset + limit)]))


def sessions_of(store: Store, some: list[Event]) -> dict[int, Session]:
    return sessions.by_rows(store, {event.session for event in some})


def edits(store: Store, scope: Scope, span: tuple[int, int] | None = None) -> Iterator[Entry]:
    """Newest first."""
    found = activity.newest(store, scope, activity.FILE_CHANGES, span)
    return (entry for entry in _work(store, found) if entry.kind == "edit")


def _work(store: Store, newest: Iterator[tuple[int, int]]) -> Iterator[Entry]:
    for batch in activity.in_batches(newest):
        partners = file_records.partners(store, batch)
        both = [*batch, *partners.values()]
        found = events.by_rows(store, both)
        made: dict[int, list[Record]] = {}
        for record in evidence.effective(file_records.of_events(store, both)):
            if evidence.is_change(record):
                made.setdefault(record.event, []).append(record)
        for row in filter(found.__contains__, batch):
            if entry := _entry(found[row], found.get(partners.get(row, 0)), made.get(row, [])):
                yield entry


def _entry(event: Event, partner: Event | None, made: list[Record]) -> Entry | None:
    if made:
        paths = tuple(dict.fromkeys(str(r.details.get("to", r.path)) for r in made))
        return Entry(event, "edit", "\n".join(paths), paths)
    if event.type == "user" or event.tool == SLASH_COMMAND:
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


def _command(call: Event, result: Event | None) -> Entry:
    if result and (problem := diagnostics.of_command(call.text, result.text, result.error)):
        return Entry(call, "failure", call.text, problem=problem.message)
    if result and "git" in call.text and "commit" in call.text:
        report = re.search(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,40}\] (.+)", result.text)
        if report:
            return Entry(call, "commit", report[1])
    return Entry(call, "command", call.text)


def _without_repeated_commits(found: Iterator[Entry]) -> Iterator[Entry]:
    """An agent's commit may also be known from the repository's log."""
    told: dict[str, Event] = {}
    for entry in found:
        if entry.kind == "commit":
            subject = entry.text.partition("\n")[0].strip()
            other, told[subject] = told.get(subject), entry.event
            is_pair = other and other.type != entry.event.type
            if other and is_pair and other.time - entry.event.time < _SAME_COMMIT:
                continue
        yield entry
