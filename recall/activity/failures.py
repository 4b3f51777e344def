"""Failures with their repeats grouped, and what was edited before the same command passed."""

import re
from itertools import islice
from typing import NamedTuple

from recall.activity import diagnostics, timeline
from recall.activity.timeline import Entry
from recall.filters import Filters
from recall.records import Event, Session
from recall.store import derived, epochs, events, runs, sessions
from recall.store.database import Store
from recall.store.runs import Group, Pending, Run
from recall.store.scope import Scope

_BATCH = 1000
MOST_EDITS = 50


class Failure(NamedTuple):
    session: Session
    event: Event  # the latest result that shows it
    kind: str  # test, build, lint, command, or tool
    message: str
    command: str
    repeats: int
    sessions: int
    first: int
    passed: Event | None  # the first result of the same command that passed afterwards
    edits: list[Entry]  # those made in between, oldest first; the last MOST_EDITS of them


def find(
    store: Store, filters: Filters, limit: int, offset: int = 0, *, with_tools: bool = False
) -> list[Failure]:
    """The latest first. `with_tools` adds the failures of tools other than the shell."""
    with derived.table(store, "runs"):
        while derive_some(store) is not None:
            pass
        scope = Scope(store, filters._replace(types=()))
        found = runs.groups(store, scope, with_tools or bool(filters.tool), limit, offset)
        if filters.types and "tool_result" not in filters.types:
            return []
        projects: dict[str | None, Scope] = {}
        return [_failure(store, group, projects) for group in found]


def derive_some(store: Store, *, must: bool = True) -> bool | None:
    """Judge the next results. Returns whether that was kept, or None if there were none."""
    epoch = epochs.of_history(store)
    judged = list(map(_judge, runs.pending(store, _BATCH)))
    return derived.add(store, "runs", judged, epoch, must=must) if judged else None


def _judge(result: Pending) -> Run:
    if result.is_shell and not diagnostics.was_refused(result.output):
        doing = "\n".join(diagnostics.essence(result.command)) or result.command
        problem = diagnostics.of_command(result.command, result.output, result.is_error)
    else:
        doing = result.tool or ""
        problem = diagnostics.Problem(
            "tool", diagnostics.reason(result.output, is_first=True), False
        )
    command = _hash(result.project, doing)
    if problem is None:
        return Run(result.event, result.call, command, None, None, None)
    # Lines move and timings vary between repeats of one failure.
    steady = re.sub(r"\b(?:0x[0-9a-f]+|\d[\d.]*(?:m?s)?)\b", "", problem.message)
    name = _hash(result.project, steady, "" if problem.is_specific else doing)
    return Run(result.event, result.call, command, name, problem.kind, problem.message)


def _hash(*parts: str) -> int:
    import xxhash

    return xxhash.xxh3_64_intdigest("\0".join(parts).encode()) >> 17 | 1


def _failure(store: Store, group: Group, projects: dict[str | None, Scope]) -> Failure:
    run = runs.of_event(store, group.event)
    attempts = runs.of_command(store, run.command)
    start = at = attempts.index((run.event, run.problem))
    for index in range(at - 1, -1, -1):
        if attempts[index][1] is None:
            break
        if attempts[index][1] == run.problem:
            start = index
    passed = next((event for event, problem in attempts[at:] if problem is None), None)
    began = attempts[start][0]
    found = events.by_rows(store, filter(None, (run.event, run.call, began, passed)))
    event = found[run.event]
    session = sessions.by_rows(store, [event.session])[event.session]
    edits = []
    if passed:
        project = session.repository or session.project
        if project not in projects:
            filters = Filters(project=project, session=None if project else session.id)
            projects[project] = Scope(store, filters)
        edits = _edits_between(store, projects[project], found[began], found[passed])
    return Failure(
        session, event, run.kind or "", run.message or "", found[run.call].text if run.call else "",
        group.repeats, group.sessions, group.first, found[passed] if passed else None, edits,
    )  # fmt: skip


def _edits_between(store: Store, project: Scope, first: Event, last: Event) -> list[Entry]:
    span = (first.time, first.row), (last.time, last.row)
    found = timeline.edits(store, project, (first.time, last.time))
    between = (edit for edit in found if span[0] < (edit.event.time, edit.event.row) < span[1])
    return list(islice(between, MOST_EDITS))[::-1]
