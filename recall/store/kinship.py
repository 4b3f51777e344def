"""What ties one session to others: descent, files and words."""

from recall.store.connection import column, rows, value
from recall.store.database import Store
from recall.store.file_records import IS_CHANGING

_FAMILY = """
WITH RECURSIVE
    up (source, name) AS (
        SELECT source, native_id FROM sessions WHERE id = :own
        UNION SELECT up.source, s.parent FROM up
        JOIN sessions s ON s.native_id = up.name AND s.source = up.source WHERE s.parent NOT NULL
    ),
    down (source, name) AS (
        SELECT * FROM up
        UNION SELECT s.source, s.native_id FROM down
        JOIN sessions s ON s.parent = down.name AND s.source = down.source
    )
SELECT id FROM down JOIN sessions s ON s.native_id = down.name AND s.source = down.source
UNION SELECT other.session FROM events own CROSS JOIN events other ON other.key = own.key
WHERE own.session = :own AND own.key NOT NULL
"""

_SHARED_FILES = f"""
WITH own AS MATERIALIZED (
    SELECT c.file, max({IS_CHANGING}) AS changed FROM events e
    CROSS JOIN file_changes c ON c.event = e.id WHERE e.session = ? GROUP BY c.file
)
SELECT path, e.session, own.changed AND max({IS_CHANGING}) FROM own
CROSS JOIN files f ON f.id = own.file CROSS JOIN file_changes c ON c.file = own.file
CROSS JOIN events e ON e.id = c.event GROUP BY own.file, e.session
"""


def family(store: Store, session_row: int) -> set[int]:
    """The session, its ancestors, all their forks and subagents, and any holder of its events."""
    return set(column(store.history, _FAMILY, {"own": session_row}))


def shared_files(store: Store, session_row: int) -> list[tuple[str, int, bool]]:
    """For each file that it touched, each session that did, and whether both changed it."""
    return rows(store.history, _SHARED_FILES, (session_row,))


def sizes(store: Store) -> dict[int, int]:
    """The number of events in each session."""
    return dict(rows(store.history, "SELECT id, events FROM sessions WHERE events > 0"))


def count_messages_with(store: Store, expression: str, most: int) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM prose(?) LIMIT ?)"
    return int(value(store.search, sql, (expression, most)))


def sessions_saying(store: Store, expression: str) -> dict[int, int]:
    """For each session, how many of its own messages match."""
    return dict(
        rows(
            store.search,
            "SELECT e.session, count(*) FROM prose(?) p CROSS JOIN events e ON e.id = p.rowid"
            " WHERE NOT e.shadowed GROUP BY e.session",
            (expression,),
        )
    )
