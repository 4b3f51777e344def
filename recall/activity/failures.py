"""Failures with their repeats grouped, and what was edited before the same command passed."""

import re
from itertools import islice

import xxhash

from recall import times
from recall.activity import timeline
from recall.activity.timeline import Entry
from recall.filters import Filters
from recall.records import StoredEvent
from recall.results import Edit, Failure
from recall.shell import diagnostics
from recall.store.database import Store
from recall.store.history import events, sessions
from recall.store.history.scope import Scope
from recall.store.index import derived
from recall.store.index.derived import FailureGroup, Run, ToolResult

_BATCH = 1000
_MOST_EDITS = 50


def find(
    store: Store, filters: Filters, limit: int, offset: int, *, with_tools: bool
) -> list[Failure]:
    """The latest first. `with_tools` adds the failures of tools other than the shell."""
    with derived.table(store, "runs"):
        while derive_some(store) is not None:
            pass
        scope = Scope(store, filters._replace(types=()))
        found = derived.failure_groups(
            store, scope, with_tools or bool(filters.tool), limit, offset
        )
        if filters.types and "tool_result" not in filters.types:
            return []
        projects: dict[str | None, Scope] = {}
        return [_failure(store, group, projects) for group in found]


def derive_some(store: Store, *, must: bool = True) -> bool | None:
    """Judge the next results. Returns whether that was kept, or None if there were none."""
    epoch = store.epoch
    judged = list(map(_judge, derived.unjudged_results(store, _BATCH)))
    return derived.add(store, "runs", judged, epoch, must=must) if judged else None


def _judge(result: ToolResult) -> Run:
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
    return xxhash.xxh3_64_intdigest("\0".join(parts).encode()) >> 17 | 1


def _failure(store: Store, group: FailureGroup, projects: dict[str | None, Scope]) -> Failure:
    run = derived.run_of_event(store, group.event)
    event = events.by_rows(store, [run.event])[run.event]
    attempts = derived.runs_of_command(store, run.command, event.session)
    start = at = attempts.index((run.event, run.problem))
    for index in range(at - 1, -1, -1):
        if attempts[index][1] is None:
            break
        if attempts[index][1] == run.problem:
            start = index
    passed = next((row for row, problem in attempts[at:] if problem is None), None)
    began = attempts[start][0]
    found = events.by_rows(store, filter(None, (run.call, began, passed)))
    session = sessions.by_rows(store, [event.session])[event.session]
    edits = []
    if passed:
        project = session.repository or session.project
        if project not in projects:
            filters = Filters(project=project, session=None if project else session.id)
            projects[project] = Scope(store, filters)
        edits = _edits_between(store, projects[project], found[began], found[passed])
    return Failure(
        **vars(events.public(store, event._replace(text=run.message or "", error=True))),
        kind=run.kind or "",
        command=found[run.call].text if run.call else "",
        count=group.repeats,
        sessions=group.sessions,
        first=times.local(store.caller, group.first),
        passed=times.local(store.caller, found[passed].time) if passed else None,
        edits=[
            Edit(**sessions.public_place(store, made.session, made.number, made.time), path=path)
            for made, paths in ((edit.event, edit.paths) for edit in edits)
            for path in paths
        ],
    )


def _edits_between(
    store: Store, project: Scope, first: StoredEvent, last: StoredEvent
) -> list[Entry]:
    span = (first.time, first.row), (last.time, last.row)
    found = timeline.edits(store, project, (first.time, last.time))
    between = (edit for edit in found if span[0] < (edit.event.time, edit.event.row) < span[1])
    return list(islice(between, _MOST_EDITS))[::-1]
