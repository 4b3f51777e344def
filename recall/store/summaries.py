"""The columns of a session that sum up its events and units."""

from recall.records import SLASH_COMMAND
from recall.store.connection import get_meta, rows, set_meta
from recall.store.database import Store
from recall.store.history_schema import REPLACED
from recall.text import one_line

_TITLE_WIDTH = 100

_TOTALS = f"""
UPDATE sessions SET
    (events, started, ended) = (
        SELECT count(*),
            coalesce(details ->> 'started_at', min(time) FILTER (WHERE is_own), min(time), 0),
            max(coalesce(details ->> 'ended_at', 0),
                coalesce(max(time) FILTER (WHERE is_own), max(time), 0))
        FROM (SELECT time, NOT (copied OR shadowed) AS is_own FROM events
              WHERE session = :id AND standing != {REPLACED})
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
SELECT block, start, length FROM events JOIN units ON units.id = unit
WHERE session = ? AND standing != {REPLACED}
    AND (type IN ('user', 'task', 'note', 'commit', 'assistant', 'summary')
         OR (type = 'tool_call' AND tool = '{SLASH_COMMAND}'))
ORDER BY standing, copied OR shadowed, type IN ('assistant', 'summary'), type = 'tool_call',
    began, position
LIMIT 1
"""


def update(store: Store, sessions: set[int]) -> None:
    if not sessions:
        return
    revision = (get_meta(store.history, "revision") or 0) + 1
    set_meta(store.history, "revision", revision)
    for session in sessions:
        spans = rows(store.history, _OPENING, (session,))
        opening = one_line(store.blocks.text(*spans[0]), _TITLE_WIDTH) if spans else None
        store.history.execute(_TOTALS, {"id": session, "opening": opening, "revision": revision})
