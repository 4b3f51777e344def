"""Each project across agents and worktrees, with how busy it has been."""

import os
from collections import Counter
from datetime import timedelta
from itertools import islice

from recall import times
from recall.filters import Filters
from recall.records import StoredSession
from recall.results import Project
from recall.store.database import Store
from recall.store.history import events, sessions
from recall.store.history.scope import Scope, recent_sessions

_DAYS = 14
_RECENT = 5
_EDITS_SEARCHED = 30
_BARS = "▁▂▃▄▅▆▇█"


def find(
    store: Store, filters: Filters, limit: int, offset: int, *, with_recent: bool
) -> list[Project]:
    """The most recently active first."""
    scope = Scope(store, filters)
    grouped: dict[str, list[StoredSession]] = {}
    for session in recent_sessions(store, scope, -1):
        if path := session.repository or session.project:
            grouped.setdefault(path, []).append(session)
    until = filters.until or 1 << 60
    daily = {path: [0] * _DAYS for path in grouped}
    by_session = {session.row: daily[path] for path, own in grouped.items() for session in own}
    for row, day, count in events.counts_by_day(store, scope, _midnights(store, until)):
        if row in by_session:
            by_session[row][day] += count
    projects = []
    for path, own in islice(grouped.items(), offset, offset + limit):
        # Subagents, notes and commits count only where there is nothing else.
        talks = [s for s in own if s.kind == "session" and s.relation != "subagent"] or own
        projects.append(
            Project(
                project=path,
                name=os.path.basename(path) or path,
                sessions=len(talks),
                events=sum(session.events for session in own),
                sources=dict(Counter(session.source for session in talks).most_common()),
                folders=sorted({session.project or path for session in own}),
                last_activity=times.local(store.caller, min(own[0].ended, until)),
                activity=daily[path],
                sparkline=_sparkline(daily[path]),
                recent_sessions=[sessions.public(store, s) for s in talks[:_RECENT] if with_recent],
                recent_files=_recent_files(store, filters._replace(project=path))
                if with_recent
                else [],
            )
        )
    return projects


def _sparkline(counts: list[int]) -> str:
    return "".join(_BARS[(len(_BARS) * n - 1) // max(counts)] if n else "·" for n in counts)


def _recent_files(store: Store, filters: Filters) -> list[str]:
    from recall.activity import timeline

    edits = islice(timeline.edits(store, Scope(store, filters)), _EDITS_SEARCHED)
    return list(dict.fromkeys(path for edit in edits for path in edit.paths))[:_RECENT]


def _midnights(store: Store, until: int) -> list[int]:
    """The starts of the last days up to this time, and the end of the last."""
    last = times.local(store.caller, min(until, times.now())).date()
    return [times.day_span(store.caller, last + timedelta(n))[0] for n in range(1 - _DAYS, 2)]
