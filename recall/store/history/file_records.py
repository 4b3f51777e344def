"""Reading what tool calls and their results show of files."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from recall.store.connection import number_list
from recall.store.database import Store
from recall.store.history.scope import Scope
from recall.store.history_schema import IS_CHANGING, NOT_REPLACED, SUPERSEDED

_END_OF_TIME = 1 << 60
_LONGEST_COMMAND = 3_600_000  # milliseconds from a call to its result
# Tools of MCP servers and extensions, such as `mcp__filesystem__write_file`.
_IS_WRITING_TOOL = " OR ".join(
    f"e.tool LIKE '%{name}%'"
    for name in ("write_file", "edit_file", "move_file", "create%file", "replace", "insert%symbol")
)

_SHARED_FILES = f"""
WITH own AS MATERIALIZED (
    SELECT c.file, max({IS_CHANGING}) AS changed FROM events e
    CROSS JOIN file_changes c ON c.event = e.id WHERE e.session = ? AND {NOT_REPLACED}
    GROUP BY c.file
)
SELECT path, e.session, own.changed AND max({IS_CHANGING}) FROM own
CROSS JOIN files f ON f.id = own.file CROSS JOIN file_changes c ON c.file = own.file
CROSS JOIN events e ON e.id = c.event WHERE {NOT_REPLACED} GROUP BY own.file, e.session
"""


def partner(event_type: str) -> str:
    """SQL for the row of the call or result that goes with the event `e`.

    It is nearly always close by, on the expected side; a re-read can number it on the other.
    """
    nearest = (
        "(SELECT p.id FROM events p WHERE p.session = e.session AND p.call = e.call"
        f" AND p.type = '{event_type}' AND p.number {{}} e.number ORDER BY p.number {{}} LIMIT 1)"
    )
    sides = [nearest.format(">", "ASC"), nearest.format("<", "DESC")]
    likely, unlikely = sides if event_type == "tool_result" else sides[::-1]
    return f"iif(e.call IS NULL, NULL, coalesce({likely}, {unlikely}))"


# Joins `r`: the result of the call `e`, or `e` itself if it is a result.
WITH_RESULT = (
    f"LEFT JOIN events r ON r.id = iif(e.type = 'tool_call', {partner('tool_result')}, e.id)"
)


class Record(NamedTuple):
    event: int
    ordinal: int
    session: int
    number: int
    turn: int
    call: int | None
    is_intent: bool  # it is on the call, not on the result
    is_superseded: bool
    time: int  # of the result, if there is one
    result: int | None  # the result's row
    place: int  # the result's order in its unit
    failed: bool
    path: str
    action: str
    details: dict[str, Any]
    block: int
    old_span: tuple[int, int] | None
    text_span: tuple[int, int] | None


class ToolRun(NamedTuple):
    """A call that no file record describes, but that could have changed a file."""

    session: int
    number: int
    time: int  # when it ended
    place: int
    is_shell: bool
    project: str | None
    text: str
    output: Callable[[], bytes]


def select(store: Store, condition: str, values: Any = None) -> list[Record]:
    """For the store only: records under a condition on `c` and their event `e`."""
    found = store.history.execute(
        "SELECT e.id, c.ordinal, e.session, e.number, e.turn, e.call, e.type = 'tool_call',"
        f" e.standing = {SUPERSEDED}, coalesce(r.time, e.time), r.id,"
        " coalesce(r.position, e.position), coalesce(r.error, e.error), f.path, c.action,"
        " c.details, e.block, c.old_start, c.old_length, c.text_start, c.text_length"
        " FROM file_changes c CROSS JOIN events e ON e.id = c.event"
        f" CROSS JOIN files f ON f.id = c.file {WITH_RESULT}"
        f" WHERE {NOT_REPLACED} AND {condition}",
        values,
    )
    parsed: dict[str | None, dict[str, Any]] = {None: {}}
    records = []
    for *fields, details, block, old_start, old_length, start, length in found:
        if details not in parsed:
            parsed[details] = json.loads(details)
        old = None if old_start is None else (old_start, old_length)
        text = None if start is None else (start, length)
        records.append(Record._make((*fields, parsed[details], block, old, text)))
    return records


def of_file(store: Store, path: str, scope: Scope) -> list[Record]:
    return select(
        store,
        f"c.file = (SELECT id FROM files WHERE path = :path) AND {scope.events}",
        {**scope.values, "path": path},
    )


def of_events(store: Store, event_rows: list[int]) -> list[Record]:
    return select(store, "c.event IN (SELECT value FROM json_each(?))", (number_list(event_rows),))


def moves(store: Store, scope: Scope) -> list[Record]:
    return select(store, f"""instr(c.details, '"to":') AND {scope.events}""", scope.values)


def changes_in(store: Store, session: int) -> list[Record]:
    return select(
        store, f"c.event IN (SELECT id FROM events WHERE session = ?) AND {IS_CHANGING}", (session,)
    )


def paths_ending(store: Store, suffix: str, scope: Scope) -> list[str]:
    """The paths with this ending, in any letter case, that the scope's sessions know of."""
    return store.history.column(
        "SELECT path FROM files f WHERE substr(path, -length(:suffix)) = :suffix COLLATE NOCASE"
        " AND EXISTS (SELECT 1 FROM file_changes c CROSS JOIN events e ON e.id = c.event"
        f" WHERE c.file = f.id AND {scope.events})",
        {**scope.values, "suffix": suffix},
    )


def paths_outside(store: Store, event_rows: set[int]) -> list[str]:
    """The paths that any other event knows of."""
    return store.history.column(
        "WITH others AS (SELECT file, details FROM file_changes"
        " WHERE event NOT IN (SELECT value FROM json_each(?)))"
        " SELECT path FROM files WHERE id IN (SELECT file FROM others)"
        """ UNION SELECT details ->> 'to' FROM others WHERE instr(details, '"to":')""",
        (number_list(event_rows),),
    )


def events_of(store: Store, session_rows: set[int]) -> list[int]:
    return store.history.column(
        "SELECT id FROM events WHERE session IN (SELECT value FROM json_each(?))",
        (number_list(session_rows),),
    )


def working_folders(store: Store) -> list[tuple[str, str]]:
    """Each folder in which a session ran, with its repository or else itself."""
    return store.history.rows(
        "SELECT DISTINCT project, coalesce(repository, project) FROM sessions"
        " WHERE project IS NOT NULL"
    )


def text_at(store: Store, block: int, span: tuple[int, int] | None) -> str | None:
    return None if span is None else store.blocks.text(block, *span)


def text_bytes(store: Store, record: Record) -> bytes:
    return store.blocks.read(record.block, *record.text_span or (0, 0))


def origins(store: Store, event_rows: set[int]) -> list[tuple[int, int, int]]:
    """Each event's row, unit and digest."""
    return store.history.rows(
        "SELECT id, unit, digest FROM events WHERE id IN (SELECT value FROM json_each(?))",
        (number_list(event_rows),),
    )


def opening_of_turn(store: Store, session: int, turn: int) -> str | None:
    found = store.history.rows(
        "SELECT block, start, length FROM events WHERE session = ? AND number = ?"
        " AND type IN ('user', 'task')",
        (session, turn),
    )
    return store.blocks.text(*found[0]) if found else None


def sessions_near(store: Store, path: str) -> list[int]:
    """The sessions that worked in a folder above the file, or that touched it."""
    return store.history.column(
        "SELECT id FROM sessions WHERE substr(:path, 1, length(project) + 1) = project || '/'"
        " UNION SELECT session FROM file_changes c CROSS JOIN events e ON e.id = c.event"
        " WHERE c.file = (SELECT id FROM files WHERE path = :path)",
        {"path": path},
    )


def commands(
    store: Store,
    scope: Scope,
    sessions: list[int],
    others: list[int],
    since: int = 0,
    until: int | None = None,
) -> Iterator[ToolRun]:
    """The commands that ran in this time: those of the sessions, and the other events given."""
    found = store.history.execute(
        "SELECT e.session, e.number, coalesce(r.time, e.time) AS ended,"
        " coalesce(r.position, e.position), e.shell, s.project, e.block, e.start, e.length,"
        " r.block, r.start, r.length"
        f" FROM events e CROSS JOIN sessions s ON s.id = e.session {WITH_RESULT}"
        " WHERE e.id IN (SELECT value FROM json_each(:others) UNION ALL"
        "   SELECT n.id FROM json_each(:near) CROSS JOIN sessions s ON s.id = value"
        "   CROSS JOIN events n ON n.session = s.id"
        "   WHERE s.ended >= :first AND s.started <= :last AND n.type = 'tool_call')"
        f" AND e.type = 'tool_call' AND e.time BETWEEN :first - {_LONGEST_COMMAND} AND :last"
        f" AND (e.shell OR {_IS_WRITING_TOOL}) AND ended >= :first"
        f" AND {scope.events} AND NOT EXISTS (SELECT 1 FROM file_changes WHERE event = e.id)"
        " ORDER BY e.id",
        {
            **scope.values,
            "near": number_list(sessions),
            "others": number_list(others),
            "first": since,
            "last": _END_OF_TIME if until is None else until,
        },
    )
    for *fields, block, start, length, result_block, result_start, result_length in found:
        output = partial(store.blocks.read, result_block, result_start, result_length)
        yield ToolRun._make((*fields, store.blocks.text(block, start, length), output))


def partners(store: Store, event_rows: list[int]) -> dict[int, int]:
    """For each call among the events its result, and for each result its call."""
    other = f"iif(e.type = 'tool_call', {partner('tool_result')}, {partner('tool_call')})"
    found = store.history.execute(
        f"SELECT e.id, {other} FROM json_each(?) CROSS JOIN events e ON e.id = value",
        (number_list(event_rows),),
    )
    return {row: other for row, other in found if other}


def within(store: Store, scope: Scope, event_rows: list[int]) -> set[int]:
    """Those of the events that the scope holds."""
    return set(
        store.history.column(
            "SELECT e.id FROM json_each(:rows) CROSS JOIN events e ON e.id = value"
            f" WHERE {scope.events}",
            {**scope.values, "rows": number_list(event_rows)},
        )
    )


def shared_files(store: Store, session_row: int) -> list[tuple[str, int, bool]]:
    """For each file that it touched, each session that did, and whether both changed it."""
    return store.history.rows(_SHARED_FILES, (session_row,))
