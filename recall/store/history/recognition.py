"""Recognising what is stored when its source now names or words it differently."""

from recall.store.database import Store
from recall.store.history import moves, namesakes
from recall.store.history.incoming import Batch, NewEvent, SessionPart, UnitName


class Recogniser:
    """For one run of indexing or importing. `foreign` has the (source, id) pairs of a backup."""

    def __init__(self, store: Store, foreign: set[tuple[str, str]] | None = None) -> None:
        self._db = store.history
        self._moves = moves.Moves(store, foreign or set())
        self._namesakes = namesakes.Namesakes(store.history, foreign or set())

    def batch(self, batch: Batch) -> Batch:
        return batch._replace(parts=[self.part(batch.unit, p, batch.stamp) for p in batch.parts])

    def concerns(self, unit: UnitName, part: SessionPart) -> bool:
        """Whether its id may be another here, which only its events can tell."""
        return self._moves.concerns(unit, part) or self._namesakes.concerns(unit, part)

    def part(self, unit: UnitName, part: SessionPart, stamp: str | None = None) -> SessionPart:
        """The part under its stored id, and its events with their stored digests."""
        if self._moves.concerns(unit, part):
            part = self._moves.place(unit, part, stamp)
        elif self._namesakes.concerns(unit, part):
            part = self._namesakes.place(unit, part)
        if any(event.abridged for event in part.events):
            events = [self._whole(unit, part, e) if e.abridged else e for e in part.events]
            part = part._replace(events=events)
        return part

    def _whole(self, unit: UnitName, part: SessionPart, event: NewEvent) -> NewEvent:
        """An excerpt stands for the full text, if that was stored while the agent had it."""
        digest = self._db.value(
            "SELECT digest FROM events INDEXED BY events_by_time"
            " WHERE time = ? AND type = ? AND call IS ? AND digest != ? AND session ="
            " (SELECT id FROM sessions WHERE native_id = ? AND source = ?) ORDER BY length DESC",
            (event.time, event.type, event.call, event.digest, part.native_id, unit.source),
        )
        return event if digest is None else event._replace(digest=digest)


def mark_purged(store: Store, whole: set[int], events: dict[int, set[int]]) -> None:
    """Before a purge: keep out the sessions that it leaves nothing of, under any other id."""
    count = "SELECT count(*) FROM events WHERE session = ?"
    emptied = {s for s, going in events.items() if len(going) == store.history.value(count, (s,))}
    for session in whole | emptied:
        moves.mark_purged(store, session)
    for session in whole:
        namesakes.mark_purged(store.history, session)
