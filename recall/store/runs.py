"""The outcomes of commands, as derived into search.db."""

from typing import NamedTuple

from recall.store.connection import rows, value
from recall.store.database import Store
from recall.store.file_records import partner
from recall.store.scope import Scope


class Pending(NamedTuple):
    event: int
    call: int | None
    is_shell: bool
    is_error: bool
    tool: str | None
    project: str
    command: str
    output: str


class Run(NamedTuple):
    event: int
    call: int | None
    command: int
    problem: int | None
    kind: str | None
    message: str | None


class Group(NamedTuple):
    problem: int
    event: int  # the latest
    last: int
    first: int
    repeats: int
    sessions: int


def pending(store: Store, limit: int) -> list[Pending]:
    """The oldest results that have no row yet."""
    after = value(store.search, "SELECT max(event) FROM runs") or 0
    found = rows(
        store.history,
        "SELECT e.id, c.id, e.shell, e.error, e.tool, coalesce(s.repository, s.project, ''),"
        " c.block, c.start, c.length, e.block, e.start, e.length"
        " FROM events e CROSS JOIN sessions s ON s.id = e.session"
        f" LEFT JOIN events c ON c.id = {partner('tool_call')}"
        " WHERE e.id > ? AND e.type = 'tool_result' AND (e.shell OR e.error) ORDER BY e.id LIMIT ?",
        (after, limit),
    )
    text = store.blocks.text
    return [Pending._make((*row[:6], text(*row[6:9]), text(*row[9:]))) for row in found]


def groups(store: Store, scope: Scope, with_tools: bool, limit: int, offset: int) -> list[Group]:
    """The latest first."""
    found = store.search.execute(
        "SELECT problem,"
        " cast(substr(max(printf('%016d%d', e.time, e.id)), 17) AS INTEGER) AS latest,"
        " max(e.time) AS last, min(e.time), count(*), count(DISTINCT e.session)"
        " FROM runs r INDEXED BY failures CROSS JOIN events e ON e.id = r.event"
        f" WHERE problem AND (:with_tools OR r.kind != 'tool') AND {scope.events}"
        " GROUP BY problem ORDER BY last DESC, latest DESC LIMIT :limit OFFSET :offset",
        {**scope.values, "with_tools": with_tools, "limit": limit, "offset": offset},
    )
    return list(map(Group._make, found))


def of_event(store: Store, event: int) -> Run:
    return Run._make(rows(store.search, "SELECT * FROM runs WHERE event = ?", (event,))[0])


def of_command(store: Store, command: int) -> list[tuple[int, int | None]]:
    """The event and problem of each run of a command, in order."""
    return rows(
        store.search,
        "SELECT event, problem FROM runs r CROSS JOIN events e ON e.id = r.event"
        " WHERE command = ? ORDER BY e.time, e.id",
        (command,),
    )
