"""Which session owns an event that forks have copied."""

from collections import defaultdict

import apsw

from recall.store.connection import rows
from recall.store.history_schema import REPLACED


def assign_owners(db: apsw.Connection, sessions: set[int]) -> set[int]:
    """Shadow all but one holder of each event that these sessions hold. Returns those affected.

    The choice rests only on what the sessions say of themselves, never on the order of reading.
    """
    holders: dict[int, set[tuple[int, int, int, int, int]]] = defaultdict(set)
    for session in sessions:
        for key, *holder in rows(
            db,
            "SELECT key, id, session, copied, standing, shadowed FROM events"
            " WHERE key IN (SELECT key FROM events WHERE session = ? AND key IS NOT NULL)"
            f" AND standing != {REPLACED}",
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
        "UPDATE events SET shadowed = ? WHERE id = ?", [change[:2] for change in changes]
    )
    return {session for *_, session in changes}


def _seniority(db: apsw.Connection, session: int) -> tuple[int, int, str]:
    """Lowest for the session with the fewest ancestors, then for the one that starts first."""
    ancestors, started, native_id = rows(
        db,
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
