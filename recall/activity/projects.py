"""Each project across agents and worktrees, with how busy it has been."""

import os
from collections import Counter
from typing import NamedTuple

from recall import times
from recall.filters import Filters
from recall.records import Session
from recall.store import activity, sessions
from recall.store.database import Store
from recall.store.scope import Scope

DAYS = 14
_BARS = "▁▂▃▄▅▆▇█"


class Project(NamedTuple):
    path: str
    sessions: list[Session]  # newest first
    last_activity: int
    daily: list[int]  # events on each of the last DAYS days

    @property
    def name(self) -> str:
        return os.path.basename(self.path) or self.path

    @property
    def conversations(self) -> list[Session]:
        """The sessions without subagents, notes and commits, unless there are no others."""
        chosen = [s for s in self.sessions if s.kind == "session" and s.relation != "subagent"]
        return chosen or self.sessions

    @property
    def sources(self) -> dict[str, int]:
        return dict(Counter(session.source for session in self.conversations).most_common())

    @property
    def folders(self) -> list[str]:
        """Where its sessions ran: the checkout, its subfolders and its worktrees."""
        return sorted({session.project or self.path for session in self.sessions})

    @property
    def sparkline(self) -> str:
        most = max(self.daily)
        return "".join(_BARS[(len(_BARS) * n - 1) // most] if n else "·" for n in self.daily)


def find(store: Store, filters: Filters) -> list[Project]:
    """The most recently active first."""
    scope = Scope(store, filters)
    grouped: dict[str, list[Session]] = {}
    for session in sessions.recent(store, scope, -1):
        if path := session.repository or session.project:
            grouped.setdefault(path, []).append(session)
    until = filters.until or 1 << 60
    projects = [
        Project(path, own, min(own[0].ended, until), [0] * DAYS) for path, own in grouped.items()
    ]
    daily = {session.row: project.daily for project in projects for session in project.sessions}
    for row, day, count in activity.counts_by_day(
        store, scope, _midnights(min(until, times.now()))
    ):
        if row in daily:
            daily[row][day] += count
    return projects


def _midnights(last: int) -> list[int]:
    """The starts of the DAYS local days up to this time, and the end of the last."""
    import time

    year, month, day = time.localtime(last // 1000)[:3]
    return [
        int(time.mktime((year, month, day + ahead, 0, 0, 0, 0, 0, -1))) * 1000
        for ahead in range(1 - DAYS, 2)
    ]
