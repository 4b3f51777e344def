"""The turns that synthesis reads and cites, and the searchable copies of its pages."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import apsw

from recall.records import SLASH_COMMAND, Session
from recall.store import sessions
from recall.store.connection import column, number_list, rows
from recall.store.database import Store
from recall.store.history_schema import LIVE, REPLACED, SUPERSEDED
from recall.store.scope import Scope

SOURCE = "insights"

_LISTED = "IN (SELECT value FROM json_each(?))"
_IS_PROMPT = f"(type = 'user' OR type = 'tool_call' AND tool IS '{SLASH_COMMAND}')"


class Step(NamedTuple):
    row: int
    number: int
    time: int
    is_prompt: bool  # typed by the person, slash commands included
    is_reply: bool
    length: int
    call: int | None
    is_failure: bool
    is_slash_command: bool


def conversations(store: Store, scope: Scope, since: int) -> list[Session]:
    return sessions.select(
        store,
        f"{scope.sessions} AND kind = 'session' AND relation IS NOT 'subagent' AND ended >= :from",
        {**scope.values, "from": since},
    )


def steps(store: Store, session: int) -> Iterator[Step]:
    """What was said, and the shell's commands and failures. A fork's copies are its origin's."""
    found = store.history.execute(
        f"SELECT e.id, number, time, {_IS_PROMPT}, type = 'assistant', length, call, error,"
        f" tool IS '{SLASH_COMMAND}'"
        " FROM events e CROSS JOIN units u ON u.id = e.unit"
        f" WHERE session = ? AND standing = {LIVE} AND NOT shadowed"
        f" AND ({_IS_PROMPT} OR type = 'assistant' OR shell AND (error OR type = 'tool_call'))"
        " ORDER BY u.began, position, number",
        (session,),
    )
    return map(Step._make, found)


def files_changed(store: Store, session: int, first: int, last: int) -> list[str]:
    return column(
        store.history,
        "SELECT DISTINCT path FROM events e CROSS JOIN file_changes c ON c.event = e.id"
        " CROSS JOIN files ON files.id = file WHERE session = ? AND number BETWEEN ? AND ?"
        " AND action NOT IN ('read', 'snapshot')",
        (session, first, last),
    )


def cited(store: Store, citation: str) -> tuple[Session, int, int] | None:
    """The session, number and time of the event that `source:session#number` names."""
    name, _, number = citation.rpartition("#")
    source, _, native_id = name.partition(":")
    for session in sessions.select(store, "native_id = ? AND s.source = ?", (native_id, source)):
        sql = "SELECT number, time FROM events WHERE session = ? AND number = ?"
        for found, time in rows(store.history, sql, (session.row, number)):
            return session, found, time
    return None


def turn_holds_any(store: Store, session: int, number: int, event_rows: set[int]) -> bool:
    """For the turn that opens at this number. It runs to the first prompt after a reply."""
    has_reply = False
    for row, is_prompt, is_reply in rows(
        store.history,
        f"SELECT id, {_IS_PROMPT}, type = 'assistant' FROM events"
        " WHERE session = ? AND number >= ? ORDER BY number",
        (session, number),
    ):
        if is_prompt and has_reply:
            break
        if row in event_rows:
            return True
        has_reply = has_reply or is_reply
    return False


def copies(store: Store) -> dict[int, str | None]:
    """The sessions that are copies of pages, with their files."""
    return dict(rows(store.history, "SELECT id, path FROM sessions WHERE source = ?", (SOURCE,)))


def hide_outdated(db: apsw.Connection, changed: Iterable[int]) -> None:
    """Unlike history, a page is searched only as it now reads."""
    db.execute(
        f"UPDATE events SET standing = {REPLACED} WHERE session IN"
        f" (SELECT id FROM sessions WHERE source = '{SOURCE}' AND id {_LISTED})"
        f" AND (standing = {SUPERSEDED} OR (SELECT gone FROM units WHERE id = unit))",
        (number_list(changed),),
    )


def drop_copies(db: apsw.Connection) -> None:
    """Every version of every page. The pages that exist are read again."""
    own = f"IN (SELECT id FROM sessions WHERE source = '{SOURCE}')"
    db.execute(
        f"DELETE FROM blocks WHERE id IN (SELECT block FROM events WHERE session {own});"
        f"DELETE FROM events WHERE session {own};"
        f"DELETE FROM session_units WHERE session {own};"
        f"DELETE FROM sessions WHERE source = '{SOURCE}';"
        f"DELETE FROM cursors WHERE unit IN (SELECT id FROM units WHERE source = '{SOURCE}');"
        f"DELETE FROM units WHERE source = '{SOURCE}'"
    )
