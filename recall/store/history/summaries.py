"""What follows from a session's events: its totals, and which of a fork's copies it owns."""

from collections import defaultdict

from recall.records import PROSE
from recall.store.connection import Database
from recall.store.database import Store
from recall.store.history_schema import IS_INHERITED, NOT_REPLACED
from recall.text import one_line

_TITLE_WIDTH = 100

_TOTALS = f"""
UPDATE sessions SET
    (events, started, ended) = (
        SELECT count(*),
            coalesce(details ->> 'started_at', min(time) FILTER (WHERE is_own), min(time), 0),
            max(coalesce(details ->> 'ended_at', 0),
                coalesce(max(time) FILTER (WHERE is_own), max(time), 0))
        FROM (SELECT time, NOT {IS_INHERITED} AS is_own FROM events e
              WHERE session = :id AND {NOT_REPLACED})
    ),
    (path, gone) = (
        SELECT path, gone FROM (
            SELECT path, gone, began FROM session_units JOIN units ON units.id = unit
            WHERE session = :id
            UNION ALL SELECT NULL, 2, NULL
        ) ORDER BY gone, began, path LIMIT 1
    ),
    opening = :opening,
    revision = :revision
WHERE id = :id
"""

_OPENING = f"""
SELECT block, start, length FROM events e JOIN units ON units.id = unit
WHERE session = ? AND {NOT_REPLACED}
    AND {PROSE.sql}
ORDER BY standing, {IS_INHERITED}, type IN ('assistant', 'summary'), type = 'tool_call',
    began, position
LIMIT 1
"""


def update(store: Store, sessions: set[int]) -> None:
    if not sessions:
        return
    revision = (store.history.get_meta("revision") or 0) + 1
    store.history.set_meta("revision", revision)
    for session in sessions:
        spans = store.history.rows(_OPENING, (session,))
        opening = one_line(store.blocks.text(*spans[0]), _TITLE_WIDTH) if spans else None
        store.history.execute(_TOTALS, {"id": session, "opening": opening, "revision": revision})


def assign_owners(db: Database, sessions: set[int]) -> set[int]:
    """Shadow all but one holder of each event that these sessions hold. Returns those affected.

    The choice depends only on what the sessions say of themselves, never on the order of reading.
    """
    holders: dict[int, set[tuple[int, int, int, int, int]]] = defaultdict(set)
    for session in sessions:
        for key, *holder in db.rows(
            "SELECT key, id, session, copied, standing, shadowed FROM events e"
            " WHERE key IN (SELECT key FROM events WHERE session = ? AND key IS NOT NULL)"
            f" AND {NOT_REPLACED}",
            (session,),
        ):
            holders[key].add(tuple(holder))
    involved = {session for group in holders.values() for _, session, *_ in group}
    seniority = {session: _seniority(db, session) for session in involved}
    changes = []
    for group in holders.values():
        *_, owner = min(
            (copied, standing, seniority[session], session)
            for _, session, copied, standing, _ in group
        )
        changes += [
            (session != owner, row, session)
            for row, session, _, _, shadowed in group
            if shadowed != (session != owner)
        ]
    db.executemany(
        "UPDATE events SET shadowed = ? WHERE id = ?", [(flag, row) for flag, row, _ in changes]
    )
    return {session for *_, session in changes}


def _seniority(db: Database, session: int) -> tuple[int, int, str]:
    """Lowest for the session with the fewest ancestors, then for the one that starts first."""
    ancestors, started, native_id = db.rows(
        """
        WITH RECURSIVE line (source, parent) AS (
            SELECT source, parent FROM sessions WHERE id = :id
            UNION
            SELECT s.source, s.parent
            FROM sessions s JOIN line ON s.native_id = line.parent AND s.source = line.source
        )
        SELECT (SELECT count(parent) FROM line),
               (SELECT min(time) FROM events WHERE session = :id),
               native_id
        FROM sessions WHERE id = :id
        """,
        {"id": session},
    )[0]
    return ancestors, started, native_id
