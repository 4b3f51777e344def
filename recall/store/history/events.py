"""Reading events: those of one session, and those of many in the order of time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from recall.records import STORED_TURN_OPENERS, TYPED, Heading, StoredEvent
from recall.results import Event
from recall.store.connection import number_list
from recall.store.database import Store
from recall.store.history import sessions
from recall.store.history.scope import Scope
from recall.store.history_schema import IS_CHANGING, IS_INHERITED, IS_LIVE, NOT_REPLACED, SUPERSEDED

_SELECT = f"""
SELECT e.id, e.session, e.number, e.turn, e.type, e.time, e.tool, e.call, e.shell, e.error,
    {IS_INHERITED}, e.standing = {SUPERSEDED}, e.branch, u.path, e.line,
    e.block, e.start, e.length
FROM events e CROSS JOIN units u ON u.id = e.unit
"""

# Conditions for `newest`.
IN_CONVERSATION = "e.type NOT IN ('note', 'commit')"
FILE_CHANGES = f"EXISTS (SELECT 1 FROM file_changes c WHERE c.event = e.id AND {IS_CHANGING})"
WORK = (
    f"({TYPED.sql} OR e.type = 'commit' OR e.type = 'tool_call' AND e.shell"
    f" OR e.error AND NOT e.shell OR {FILE_CHANGES})"
)

# Up to this many events are sorted; among more, walking back through time finds a page sooner.
_SORTED_EVENTS = 30_000
# After a plugin changes, a call may be stored again in another form.
_IS_STORED_AGAIN = (
    f"e.standing = {SUPERSEDED} AND EXISTS (SELECT 1 FROM events n INDEXED BY events_by_time"
    " WHERE n.time = e.time AND n.session = e.session AND n.type = e.type AND n.call = e.call"
    " AND n.id > e.id)"
)


def select(store: Store, condition: str, values: Any = None) -> Iterator[StoredEvent]:
    """For the store only: events under a condition on `e`. Text is unpacked on demand."""
    for *fields, block, start, length in store.history.rows(f"{_SELECT} WHERE {condition}", values):
        yield StoredEvent._make((*fields, store.blocks.text(block, start, length)))


def public(store: Store, event: StoredEvent) -> Event:
    return Event(
        **sessions.public_place(store, event.session, event.number, event.time),
        type=event.type, text=event.text, tool=event.tool, shell=bool(event.shell),
        error=bool(event.error), inherited=bool(event.inherited),
        superseded=bool(event.superseded), rewound=bool(event.branch), path=event.path,
        line=event.line,
    )  # fmt: skip


def by_rows(store: Store, event_rows: Iterable[int]) -> dict[int, StoredEvent]:
    found = select(
        store, "e.id IN (SELECT value FROM json_each(?)) ORDER BY e.id", (number_list(event_rows),)
    )
    return {event.row: event for event in found}


def in_order(store: Store, event_rows: list[int]) -> Iterator[StoredEvent]:
    """The events in the order given, fetched a few at a time."""
    for start in range(0, len(event_rows), 200):
        some = event_rows[start : start + 200]
        found = by_rows(store, some)
        yield from (found[row] for row in some if row in found)


def texts(store: Store, event_rows: Iterable[int]) -> Iterator[tuple[str, int]]:
    """Each text with its row, one at a time. A negated session row gives that session's title."""
    for row in event_rows:
        if row < 0:
            yield (
                store.history.value("SELECT title FROM sessions WHERE id = ?", (-row,)) or "",
                row,
            )
        else:
            yield from ((event.text, row) for event in select(store, "e.id = ?", (row,)))


def opening(store: Store, session: int) -> StoredEvent | None:
    """The event that a hit on the session's title points at."""
    condition = (
        f"e.session = ? AND {NOT_REPLACED}"
        f" ORDER BY {IS_INHERITED}, NOT {STORED_TURN_OPENERS.sql}, number LIMIT 1"
    )
    return next(select(store, condition, (session,)), None)


def headings(store: Store, session: int, scope: Scope | None = None) -> list[Heading]:
    """A session's events in the order of its source, inherited and superseded ones included."""
    found = store.history.execute(
        f"SELECT e.id, number, turn, type, tool, shell, {IS_INHERITED}, length"
        " FROM events e CROSS JOIN units u ON u.id = e.unit"
        f" WHERE e.session = :session AND {NOT_REPLACED}"
        f" AND {scope.within_session if scope else '1'} ORDER BY u.began, position, number",
        {**(scope.values if scope else {}), "session": session},
    )
    return list(map(Heading._make, found))


def lost_ending(store: Store, session: int) -> dict[int, int]:
    """The rows and numbers of a conversation's events that are later than all its source has."""
    found = store.history.rows(
        f"SELECT id, number FROM events e WHERE session = ?1 AND standing = {SUPERSEDED}"
        f" AND {IN_CONVERSATION} AND (time, position) > (SELECT time, position FROM events e"
        f"  WHERE session = ?1 AND {IS_LIVE} ORDER BY time DESC, position DESC LIMIT 1)",
        (session,),
    )
    return dict(found)


def newest(
    store: Store, scope: Scope, condition: str, span: tuple[int, int] | None = None
) -> Iterator[tuple[int, int]]:
    """The row and time of each such event, newest first. `span` confines their times."""
    index, bounds = "INDEXED BY events_by_time", "1"
    if span:
        bounds = "e.time BETWEEN {:d} AND {:d}".format(*span)
    elif scope.session_rows is not None:
        [(count, first, last)] = store.history.rows(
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
        f" AND {condition} AND NOT ({_IS_STORED_AGAIN}) ORDER BY e.time DESC, e.id DESC",
        scope.values,
    )


def in_batches(found: Iterator[tuple[int, int]], size: int = 64) -> Iterator[list[int]]:
    """The rows alone, a few at a time."""
    while batch := [row for row, _ in islice(found, size)]:
        yield batch


def counts_by_day(store: Store, scope: Scope, days: list[int]) -> list[tuple[int, int, int]]:
    """For each session and each span between these times: the session, the span, its events."""
    return store.history.rows(
        "SELECT e.session, d.key, count(*) FROM json_each(:days) d"
        " CROSS JOIN events e INDEXED BY events_by_time"
        " ON e.time >= d.value AND e.time < :days ->> (d.key + 1)"
        f" WHERE {scope.events} GROUP BY 1, 2",
        {**scope.values, "days": number_list(days)},
    )
