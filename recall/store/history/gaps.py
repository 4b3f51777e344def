"""When a purge took a change out of a file's history, so that a replay does not pass over it.

Each is a mark in `purged`, which backups carry. Its upper half is a hash of one surviving record of
the file, which redaction does not alter, and its lower half is the second of the change.
"""

from collections.abc import Iterable

import xxhash

from recall.store.connection import Database
from recall.store.history import exclusions
from recall.store.history_schema import NOT_REPLACED

_LAST_SECOND = (1 << 32) - 1


def times_of(db: Database, path: str) -> set[int]:
    """In milliseconds, rounded down to the second."""
    return {
        (mark - anchor) * 1000
        for anchor in {anchor for _, anchor in _anchors(db, path)}
        for mark in db.column(
            "SELECT mark FROM purged WHERE mark BETWEEN ? AND ?", (anchor, anchor + _LAST_SECOND)
        )
    }


def add(db: Database, path: str, times: Iterable[int], going: set[int]) -> None:
    """Call before the events go. Earlier gaps move along, in case their record is among those."""
    seconds = {min(max(time // 1000, 0), _LAST_SECOND) for time in {*times, *times_of(db, path)}}
    staying = [anchor for event, anchor in _anchors(db, path) if event not in going]
    exclusions.add_purged(db, [anchor + second for anchor in staying[:1] for second in seconds])


def _anchors(db: Database, path: str) -> list[tuple[int, int]]:
    """The event and the hash of each record of the file, and of each move to it."""
    found = db.execute(
        "SELECT e.id, e.digest, c.ordinal FROM ("
        " SELECT event, ordinal FROM file_changes"
        " WHERE file = (SELECT id FROM files WHERE path = ?1) UNION ALL"
        " SELECT event, ordinal FROM file_changes"
        """ WHERE instr(details, '"to":') AND details ->> 'to' = ?1"""
        f") c CROSS JOIN events e ON e.id = c.event ORDER BY {NOT_REPLACED} DESC, e.id",
        (path,),
    )
    return [
        (event, (xxhash.xxh32_intdigest(f"{digest} {ordinal}".encode()) << 32) - (1 << 63))
        for event, digest, ordinal in found
    ]
