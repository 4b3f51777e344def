"""Events of many sessions, in the order of time."""

from collections.abc import Iterator
from itertools import islice

from recall.records import SLASH_COMMAND, USER_SHELL
from recall.store.connection import number_list, rows
from recall.store.database import Store
from recall.store.history_schema import SUPERSEDED
from recall.store.scope import Scope

# Conditions for `newest`.
ANYTHING = "1"
TYPED = f"(e.type = 'user' OR e.type = 'tool_call' AND e.tool IN {(SLASH_COMMAND, USER_SHELL)})"
MESSAGES = f"(e.type IN ('user', 'assistant') OR e.tool = '{SLASH_COMMAND}')"
MESSAGES_AND_TOOLS = "e.type NOT IN ('note', 'commit')"
FILE_CHANGES = (
    "EXISTS (SELECT 1 FROM file_changes c WHERE c.event = e.id"
    " AND c.action NOT IN ('read', 'snapshot'))"
)
WORK = (
    f"({TYPED} OR e.type = 'commit' OR e.type = 'tool_call' AND e.shell"
    f" OR e.error AND NOT e.shell OR {FILE_CHANGES})"
)

# Up to this many events are sorted; among more, walking back through time finds a page sooner.
_SORTED_EVENTS = 30_000
# After a plugin changes, a call may be stored again in another form.
_IS_RETOLD = (
    f"e.standing = {SUPERSEDED} AND EXISTS (SELECT 1 FROM events n INDEXED BY events_by_time"
    " WHERE n.time = e.time AND n.session = e.session AND n.type = e.type AND n.call = e.call"
    " AND n.id > e.id)"
)


def newest(
    store: Store, scope: Scope, condition: str, span: tuple[int, int] | None = None
) -> Iterator[tuple[int, int]]:
    """The row and time of each such event, newest first. `span` confines their times."""
    index, bounds = "INDEXED BY events_by_time", "1"
    if span:
        bounds = "e.time BETWEEN {:d} AND {:d}".format(*span)
    elif scope.session_rows is not None:
        [(count, first, last)] = rows(
            store.history,
            "SELECT total(events), min(started), max(ended) FROM sessions s"
            f" WHERE {scope.sessions}",
            scope.values,
        )
        if count <= _SORTED_EVENTS:
            index = "INDEXED BY sqlite_autoindex_events_1"
        else:
            bounds = f"e.time BETWEEN {first} AND {last}"
    yield from store.history.execute(
        f"SELECT e.id, e.time FROM events e {index} WHERE {bounds} AND {scope.events}"
        f" AND {condition} AND NOT ({_IS_RETOLD}) ORDER BY e.time DESC, e.id DESC",
        scope.values,
    )


def in_batches(found: Iterator[tuple[int, int]], size: int = 64) -> Iterator[list[int]]:
    """The rows alone, a few at a time."""
    while batch := [row for row, _ in islice(found, size)]:
        yield batch


def counts_by_day(store: Store, scope: Scope, days: list[int]) -> list[tuple[int, int, int]]:
    """For each session and each span between these times: the session, the span, its events."""
    return rows(
        store.history,
        "SELECT e.session, d.key, count(*) FROM json_each(:days) d"
        " CROSS JOIN events e INDEXED BY events_by_time"
        " ON e.time >= d.value AND e.time < :days ->> (d.key + 1)"
        f" WHERE {scope.events} GROUP BY 1, 2",
        {**scope.values, "days": number_list(days)},
    )
