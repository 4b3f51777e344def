"""Which events hold which words. Scoring is left to `recall.search`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import filterfalse
from typing import Any

import apsw

from recall.store.connection import get_meta, rows, value
from recall.store.database import Store
from recall.store.history_schema import REPLACED
from recall.store.scope import Scope
from recall.store.search_schema import TOKENIZER

EventFilter = Callable[[list[int]], list[int]]


def snapshot(store: Store) -> AbstractContextManager[object]:
    """Within this, search.db does not change. Mapping it makes its scans a tenth faster."""
    store.search.pragma("mmap_size", 1 << 30)
    return store.search


def stems(store: Store, text: str) -> list[str]:
    """The text's tokens as the index holds them."""
    tokenizer = store.search.fts5_tokenizer(TOKENIZER[0], list(TOKENIZER[1:]))
    tokens = tokenizer(
        text.encode(),
        apsw.FTS5_TOKENIZE_QUERY,
        None,
        include_offsets=False,
        include_colocated=False,
    )
    return [str(token) for token in tokens]


def matching(store: Store, table: str, expression: str) -> list[int]:
    """The rows of `prose`, `tools` or `titles` that match, in order."""
    return _numbers(store.search, f"SELECT group_concat(rowid) FROM {table}(?)", (expression,))


def occurs(store: Store, expression: str) -> bool:
    return any(
        value(store.search, f"SELECT 1 FROM {table}(?) LIMIT 1", (expression,))
        for table in ("prose", "tools", "titles")
    )


def frequencies(store: Store, table: str, candidates: set[str]) -> dict[str, int]:
    """Of these stems, those that occur, with the number of events that hold each."""
    import json

    found = rows(
        store.search,
        f"SELECT term, doc FROM json_each(?) j CROSS JOIN {table}_terms ON term = j.value",
        (json.dumps(sorted(candidates)),),
    )
    return dict(found)


def last_title(store: Store) -> int:
    return int(value(store.search, "SELECT max(id) FROM titles_docsize") or 0)


def totals(store: Store, table: str) -> tuple[int, float]:
    """The number of events in the table, and their mean length."""
    count = get_meta(store.search, f"{table}_events") or 1
    return count, (get_meta(store.search, f"{table}_length") or 1) / count


def event_filter(store: Store, scope: Scope) -> EventFilter:
    """A function that keeps the events in scope. It may pass those of sessions out of scope."""
    listing = "SELECT group_concat(id) FROM events e WHERE"
    hidden = set()
    if not scope.filters.session:
        hidden.update(_numbers(store.history, f"{listing} shadowed OR standing = {REPLACED}"))
    if live := scope.filters.live_context:
        hidden.update(_numbers(store.history, f"{listing} session = ? AND number >= ?", live))
        hidden.add(-live[0])
    if not (scope.narrows_events or scope.filters.session):
        return lambda events: list(filterfalse(hidden.__contains__, events)) if hidden else events
    # Without the other conditions, a span of time is answered from its index alone.
    condition = scope.events if scope.session_rows is not None else scope.narrowing
    allowed = set(_numbers(store.history, f"{listing} {condition}", scope.values))
    allowed.difference_update(hidden)
    return lambda events: list(filter(allowed.__contains__, events))


def _numbers(db: apsw.Connection, sql: str, values: Any = None) -> list[int]:
    """Rows fetched as one text cost half of what they do one by one."""
    text = value(db, sql, values)
    return list(map(int, text.split(","))) if text else []
