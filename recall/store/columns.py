"""Arrays of numbers in search.db, indexed by event or session.

Ranking needs two numbers for each of up to a hundred thousand matches. From an array they cost
a twentieth of what a join does.
"""

from array import array
from collections import defaultdict
from typing import NamedTuple

from recall.store.connection import column, value
from recall.store.database import Store

_CHUNK = 4096  # numbers to a row, so that an append rewrites little


class Column(NamedTuple):
    name: str
    typecode: str

    def load(self, store: Store) -> "array[int]":
        chunks = column(
            store.search, "SELECT data FROM columns WHERE name = ? ORDER BY chunk", (self.name,)
        )
        return array(self.typecode, b"".join(chunks))

    def add(self, store: Store, amounts: dict[int, int]) -> None:
        """Add to the numbers at these places. They all start as zero."""
        db = store.search
        empty = bytes(array(self.typecode, [0]) * _CHUNK)
        count = value(db, "SELECT count(*) FROM columns WHERE name = ?", (self.name,))
        by_chunk = defaultdict(list)
        for place, amount in amounts.items():
            by_chunk[place // _CHUNK].append((place % _CHUNK, amount))
        for chunk in {*by_chunk, *range(count, max(by_chunk, default=0))}:
            key = (self.name, chunk)
            data = value(db, "SELECT data FROM columns WHERE name = ? AND chunk = ?", key)
            numbers = array(self.typecode, data or empty)
            for place, amount in by_chunk[chunk]:
                numbers[place] += amount
            db.execute("INSERT OR REPLACE INTO columns VALUES (?, ?, ?)", (*key, bytes(numbers)))


LONGEST_EVENT = 0xFFFF

EVENT_SESSION = Column("event_session", "I")
EVENT_LENGTH = Column("event_length", "H")  # in bytes, up to LONGEST_EVENT
SESSION_PROSE = Column("session_prose", "Q")  # the sum of its prose events' lengths
