"""Reading events, with their text."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from recall.records import TURN_OPENERS, Event
from recall.store.connection import number_list, rows, value
from recall.store.database import Store
from recall.store.history_schema import REPLACED, SUPERSEDED
from recall.store.scope import Scope

_SELECT = f"""
SELECT e.id, e.session, e.number, e.turn, e.type, e.time, e.tool, e.call, e.shell, e.error,
    e.copied OR e.shadowed, e.standing = {SUPERSEDED}, e.branch, u.path, e.line,
    e.block, e.start, e.length
FROM events e CROSS JOIN units u ON u.id = e.unit
"""


class Heading(NamedTuple):
    """An event without its text, which is cheap enough to list for the longest session."""

    row: int
    number: int
    turn: int
    type: str
    tool: str | None
    error: bool
    inherited: bool
    length: int


def select(store: Store, condition: str, values: Any = None) -> Iterator[Event]:
    """For this package only: events under a condition on `e`. Text is unpacked on demand."""
    for *fields, block, start, length in rows(
        store.history, f"{_SELECT} WHERE {condition}", values
    ):
        yield Event._make((*fields, store.blocks.text(block, start, length)))


def by_rows(store: Store, event_rows: Iterable[int]) -> dict[int, Event]:
    found = select(
        store, "e.id IN (SELECT value FROM json_each(?)) ORDER BY e.id", (number_list(event_rows),)
    )
    return {event.row: event for event in found}


def in_order(store: Store, event_rows: list[int]) -> Iterator[Event]:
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
                value(store.history, "SELECT title FROM sessions WHERE id = ?", (-row,)) or "",
                row,
            )
        else:
            yield from ((event.text, row) for event in select(store, "e.id = ?", (row,)))


def opening(store: Store, session: int) -> Event | None:
    """The event that a hit on the session's title points at."""
    condition = (
        f"e.session = ? AND standing != {REPLACED}"
        f" ORDER BY copied OR shadowed, type NOT IN {TURN_OPENERS}, number LIMIT 1"
    )
    return next(select(store, condition, (session,)), None)


def headings(store: Store, session: int, scope: Scope | None = None) -> list[Heading]:
    """A session's events in the order of its source, inherited and superseded ones included."""
    found = store.history.execute(
        "SELECT e.id, number, turn, type, tool, error, copied OR shadowed, length"
        " FROM events e CROSS JOIN units u ON u.id = e.unit"
        f" WHERE e.session = :session AND standing != {REPLACED}"
        f" AND {scope.within_session if scope else '1'} ORDER BY u.began, position, number",
        {**(scope.values if scope else {}), "session": session},
    )
    return list(map(Heading._make, found))
