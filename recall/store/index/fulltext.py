"""Reading the full-text index: which events hold which words. `recall.search` scores them."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import filterfalse
from typing import Any, NamedTuple

import apsw

from recall.store.connection import Database
from recall.store.database import Store
from recall.store.history import note_copies
from recall.store.history.scope import Scope
from recall.store.history_schema import IS_HIDDEN, IS_VISIBLE
from recall.store.search_schema import TOKENIZER

# Han, kana, Hangul and Thai: scripts that put no space between words, or none before endings.
UNSPACED = (
    "[\u0e01-\u0e30\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0002ffff]"
)
# Names that would otherwise be one bare letter.
SYMBOL_NAMES = {"c++": "cplusplus", "c#": "csharp", "f#": "fsharp"}

EventFilter = Callable[[list[int]], list[int]]

_CHUNK = 4096  # numbers to a row, so that an append rewrites little


def space_out(text: str) -> str:
    """Each character of an unspaced script becomes a token; words are then found as phrases."""
    return text if text.isascii() else re.sub(UNSPACED, r" \g<0> ", text)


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


def rows_matching(store: Store, table: str, expression: str) -> list[int]:
    """The rows of `prose`, `tools` or `titles` that match, in order."""
    return _integers(store.search, f"SELECT group_concat(rowid) FROM {table}(?)", (expression,))


def occurs(store: Store, expression: str) -> bool:
    return any(
        store.search.value(f"SELECT 1 FROM {table}(?) LIMIT 1", (expression,))
        for table in ("prose", "tools", "titles")
    )


def rows_in_scope(store: Store, table: str, word: str, scope: Scope, most: int) -> list[int]:
    """The latest events of `prose` or `tools` that hold a word with this one's stem."""
    return store.search.column(
        f"SELECT e.id FROM {table}(:word) t CROSS JOIN events e ON e.id = t.rowid"
        f" WHERE {scope.events} ORDER BY t.rowid DESC LIMIT :most",
        {**scope.values, "word": f'"{word}"', "most": most},
    )


def frequencies(store: Store, table: str, candidates: set[str]) -> dict[str, int]:
    """Of these stems, those that occur, with the number of events that hold each."""
    import json

    found = store.search.rows(
        f"SELECT term, doc FROM json_each(?) j CROSS JOIN {table}_terms ON term = j.value",
        (json.dumps(sorted(candidates)),),
    )
    return dict(found)


def last_title(store: Store) -> int:
    return int(store.search.value("SELECT max(id) FROM titles_docsize") or 0)


def totals(store: Store, table: str) -> tuple[int, float]:
    """The number of events in the table, and their mean length."""
    count = store.search.get_meta(f"{table}_events") or 1
    return count, (store.search.get_meta(f"{table}_length") or 1) / count


def event_filter(store: Store, scope: Scope) -> EventFilter:
    """A function that keeps the events in scope. It may pass those of sessions out of scope."""
    listing = "SELECT group_concat(id) FROM events e WHERE"
    hidden = note_copies.repeated(store.history, scope)
    if not scope.filters.session:
        hidden.update(_integers(store.history, f"{listing} {IS_HIDDEN}"))
    if live := scope.filters.live_context:
        hidden.update(_integers(store.history, f"{listing} session = ? AND number >= ?", live))
        hidden.add(-live[0])
    if not (scope.narrows_events or scope.filters.session):
        return lambda events: list(filterfalse(hidden.__contains__, events)) if hidden else events
    # Without the other conditions, a span of time is answered from its index alone.
    condition = scope.events if scope.session_rows is not None else scope.narrowing
    allowed = set(_integers(store.history, f"{listing} {condition}", scope.values))
    allowed.difference_update(hidden)
    return lambda events: list(filter(allowed.__contains__, events))


def _integers(db: Database, sql: str, values: Any = None) -> list[int]:
    """Rows fetched as one text cost half of what they do one by one."""
    text = db.value(sql, values)
    return list(map(int, text.split(","))) if text else []


class Column(NamedTuple):
    name: str
    typecode: str

    def load(self, store: Store) -> "array[int]":
        chunks = store.search.column(
            "SELECT data FROM columns WHERE name = ? ORDER BY chunk", (self.name,)
        )
        return array(self.typecode, b"".join(chunks))

    def add(self, store: Store, amounts: dict[int, int]) -> None:
        """Add to the numbers at these places. They all start as zero."""
        db = store.search
        empty = bytes(array(self.typecode, [0]) * _CHUNK)
        count = db.value("SELECT count(*) FROM columns WHERE name = ?", (self.name,))
        by_chunk = defaultdict(list)
        for place, amount in amounts.items():
            by_chunk[place // _CHUNK].append((place % _CHUNK, amount))
        for chunk in {*by_chunk, *range(count, max(by_chunk, default=0))}:
            key = (self.name, chunk)
            data = db.value("SELECT data FROM columns WHERE name = ? AND chunk = ?", key)
            numbers = array(self.typecode, data or empty)
            for place, amount in by_chunk[chunk]:
                numbers[place] += amount
            db.execute(
                "INSERT OR REPLACE INTO columns (name, chunk, data) VALUES (?, ?, ?)",
                (*key, bytes(numbers)),
            )


LONGEST_EVENT = 0xFFFF

EVENT_SESSION = Column("event_session", "I")
EVENT_LENGTH = Column("event_length", "H")  # in bytes, up to LONGEST_EVENT
SESSION_PROSE = Column("session_prose", "Q")  # the sum of its prose events' lengths


def count_messages_with(store: Store, expression: str, most: int) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM prose(?) LIMIT ?)"
    return int(store.search.value(sql, (expression, most)))


def sessions_saying(store: Store, expression: str) -> dict[int, int]:
    """For each session, how many of its own messages match."""
    return dict(
        store.search.rows(
            "SELECT e.session, count(*) FROM prose(?) p CROSS JOIN events e ON e.id = p.rowid"
            f" WHERE {IS_VISIBLE} GROUP BY e.session",
            (expression,),
        )
    )


def calls_mentioning(store: Store, words: str) -> list[int]:
    phrase = '"' + words.replace('"', '""') + '"'
    return store.search.column("SELECT rowid FROM tools(?)", (phrase,))


def is_current(store: Store) -> bool:
    revisions = {db.get_meta("revision") for db in (store.search, store.history)}
    return store.is_index_in_epoch() and len(revisions) == 1
