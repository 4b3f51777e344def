"""The turns that synthesis reads and cites, and the searchable copies of its pages."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recall.records import PROMPTS, SLASH_COMMAND, StoredSession
from recall.store.connection import LISTED, Database, number_list
from recall.store.database import Store
from recall.store.history import sessions
from recall.store.history.scope import Scope
from recall.store.history_schema import IS_CHANGING, IS_LIVE, IS_VISIBLE, REPLACED, SUPERSEDED

SOURCE = "insights"


class Step(NamedTuple):
    row: int
    number: int
    time: int
    is_prompt: bool  # typed by the person, slash commands included
    is_reply: bool
    length: int
    call: int | None
    is_error: bool
    is_shell_result: bool
    is_slash_command: bool


def conversations(store: Store, scope: Scope, since: int) -> list[StoredSession]:
    return sessions.select(
        store,
        f"{scope.sessions} AND kind = 'session' AND relation IS NOT 'subagent' AND ended >= :from",
        {**scope.values, "from": since},
    )


def steps(store: Store, session: int) -> Iterator[Step]:
    """What was said, and the shell's commands and results. A fork's copies are its origin's."""
    found = store.history.execute(
        f"SELECT e.id, number, time, {PROMPTS.sql}, type = 'assistant', length, call, error,"
        f" type = 'tool_result', tool IS '{SLASH_COMMAND}'"
        " FROM events e CROSS JOIN units u ON u.id = e.unit"
        f" WHERE session = ? AND {IS_LIVE} AND {IS_VISIBLE}"
        f" AND ({PROMPTS.sql} OR type = 'assistant' OR shell)"
        " ORDER BY u.began, position, number",
        (session,),
    )
    return map(Step._make, found)


def files_changed(store: Store, session: int, first: int, last: int) -> list[str]:
    return store.history.column(
        "SELECT DISTINCT path FROM events e CROSS JOIN file_changes c ON c.event = e.id"
        " CROSS JOIN files ON files.id = file WHERE session = ? AND number BETWEEN ? AND ?"
        f" AND {IS_CHANGING} AND {IS_VISIBLE}",
        (session, first, last),
    )


def cited(store: Store, citation: str) -> tuple[StoredSession, int, int] | None:
    """The session, number and time of the event that `source:session#number` names."""
    name, _, number = citation.rpartition("#")
    if session := sessions.named(store, name):
        sql = "SELECT number, time FROM events WHERE session = ? AND number = ?"
        for found, time in store.history.rows(sql, (session.row, number)):
            return session, found, time
    return None


def exchange_holds_any(store: Store, session: int, number: int, event_rows: set[int]) -> bool:
    """For the exchange that opens at this number: up to the first prompt after a reply."""
    has_reply = False
    for row, is_prompt, is_reply in store.history.rows(
        f"SELECT id, {PROMPTS.sql}, type = 'assistant' FROM events e"
        " WHERE session = ? AND number >= ? ORDER BY number",
        (session, number),
    ):
        if is_prompt and has_reply:
            break
        if row in event_rows:
            return True
        has_reply = has_reply or is_reply
    return False


def page_copies(store: Store) -> dict[int, str | None]:
    """The sessions that are copies of pages, with their files."""
    return dict(store.history.rows("SELECT id, path FROM sessions WHERE source = ?", (SOURCE,)))


def hide_outdated(db: Database, changed: Iterable[int]) -> None:
    """Unlike history, a page is searched only as it now reads."""
    db.execute(
        f"UPDATE events SET standing = {REPLACED} WHERE session IN"
        f" (SELECT id FROM sessions WHERE source = '{SOURCE}' AND id {LISTED})"
        f" AND (standing = {SUPERSEDED} OR (SELECT gone FROM units WHERE id = unit))",
        (number_list(changed),),
    )
