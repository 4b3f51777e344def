"""Recognising stored events when their unit, or a copy of it, is read again."""

from collections import defaultdict, deque
from itertools import islice
from typing import NamedTuple

import apsw

from recall.store.connection import value
from recall.store.history_schema import LIVE
from recall.store.incoming import NewEvent

_ALIKE_SEARCHED = 20


class Stored(NamedTuple):
    row: int
    number: int
    key: int | None
    unit: int


class Reading:
    """Where one reading of a unit stands in one session."""

    def __init__(self, db: apsw.Connection, session: int, unit: int, generation: int) -> None:
        is_met = f"unit = :unit AND generation = :generation AND standing = {LIVE}"
        names = {"session": session, "unit": unit, "generation": generation}
        self.turn: int | None = value(
            db,
            f"SELECT turn, max(position) FROM events WHERE session = :session AND {is_met}",
            names,
        )
        self._unclaimed: dict[int, deque[Stored]] = defaultdict(deque)
        for digest, *stored in db.execute(
            "SELECT digest, id, number, key, unit FROM events"
            f" WHERE session = :session AND NOT ({is_met}) ORDER BY standing, number",
            names,
        ):
            self._unclaimed[digest].append(Stored(*stored))

    def claim(self, event: NewEvent) -> Stored | None:
        """The stored event with the same content, if any: preferably one with the same id."""
        alike = self._unclaimed.get(event.digest)
        if not alike:
            return None
        stored = next((s for s in islice(alike, _ALIKE_SEARCHED) if s.key == event.key), alike[0])
        alike.remove(stored)
        return stored
