"""The tables behind `errors` and `symbols`, which are filled on first use.

Where search.db cannot be written just now, the rows go to a private copy in memory.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from recall.errors import BusyError
from recall.store import search_schema
from recall.store.connection import number_list
from recall.store.database import Store
from recall.store.history.file_records import partner
from recall.store.history.scope import Scope
from recall.store.history_schema import IS_VISIBLE, NOT_REPLACED

_SHOWS_CODE = "c.text_length AND c.action != 'snapshot'"
_WITH_NAMES = "LEFT JOIN definitions d ON d.event = c.event AND d.ordinal = c.ordinal"


@contextmanager
def table(store: Store, name: str) -> Iterator[None]:
    """Within this, the table may be read. One that a purge has outdated is seen as empty."""
    if not store.is_index_in_epoch():
        _shadow(store, name, is_copied=False)
    try:
        yield
    finally:
        store.search.execute(f"DROP TABLE IF EXISTS temp.{name}")


def add(store: Store, name: str, rows: list[Any], epoch: str, *, must: bool = True) -> bool:
    """Keep rows that were derived in this epoch. Returns whether they will outlast the process.

    If not, and they `must` be readable, the rest of the `table` block sees them all the same.
    """
    if not rows:
        return True
    db = store.search
    insert = f"INSERT OR IGNORE INTO {name} VALUES ({', '.join('?' for _ in rows[0])})"
    if store.writable and not db.table_exists("temp", name):
        with suppress(BusyError), store.writing(wait=0):
            if store.is_index_in_epoch(epoch):
                with db.transaction():
                    db.executemany(insert, rows)
                return True
    if must:
        if not db.table_exists("temp", name):
            _shadow(store, name, is_copied=True)
        db.executemany(insert, rows)
    return False


def _shadow(store: Store, name: str, *, is_copied: bool) -> None:
    db = store.search
    db.execute(f"CREATE TEMP TABLE {name} {search_schema.DERIVED_COLUMNS[name]}")
    if is_copied:
        db.execute(f"INSERT INTO temp.{name} SELECT * FROM main.{name}")
    for index in search_schema.DERIVED_INDEXES.get(name, ()):
        db.execute(f"CREATE INDEX temp.{index}")


class ToolResult(NamedTuple):
    event: int
    call: int | None
    is_shell: bool
    is_error: bool
    tool: str | None
    project: str
    command: str
    output: str


class Run(NamedTuple):
    event: int
    call: int | None
    command: int
    problem: int | None
    kind: str | None
    message: str | None


class FailureGroup(NamedTuple):
    problem: int
    event: int  # the latest
    last: int
    first: int
    repeats: int
    sessions: int


def unjudged_results(store: Store, limit: int) -> list[ToolResult]:
    """The oldest results that have no row yet."""
    after = store.search.value("SELECT max(event) FROM runs") or 0
    found = store.history.rows(
        "SELECT e.id, c.id, e.shell, e.error, e.tool, coalesce(s.repository, s.project, ''),"
        " c.block, c.start, c.length, e.block, e.start, e.length"
        " FROM events e CROSS JOIN sessions s ON s.id = e.session"
        f" LEFT JOIN events c ON c.id = {partner('tool_call')}"
        " WHERE e.id > ? AND e.type = 'tool_result' AND (e.shell OR e.error) ORDER BY e.id LIMIT ?",
        (after, limit),
    )
    text = store.blocks.text
    return [
        ToolResult._make(
            (*fields, text(call_block, call_start, call_length), text(block, start, length))
        )
        for *fields, call_block, call_start, call_length, block, start, length in found
    ]


def failure_groups(
    store: Store, scope: Scope, with_tools: bool, limit: int, offset: int
) -> list[FailureGroup]:
    """The latest first."""
    found = store.search.execute(
        "SELECT problem,"
        " cast(substr(max(printf('%016d%d', e.time, e.id)), 17) AS INTEGER) AS latest,"
        " max(e.time) AS last, min(e.time), count(*), count(DISTINCT e.session)"
        " FROM runs r INDEXED BY failures CROSS JOIN events e ON e.id = r.event"
        f" WHERE problem AND (:with_tools OR r.kind != 'tool') AND {scope.events}"
        " GROUP BY problem ORDER BY last DESC, latest DESC LIMIT :limit OFFSET :offset",
        {**scope.values, "with_tools": with_tools, "limit": limit, "offset": offset},
    )
    return list(map(FailureGroup._make, found))


def run_of_event(store: Store, event: int) -> Run:
    return Run._make(
        store.search.rows(f"SELECT {', '.join(Run._fields)} FROM runs WHERE event = ?", (event,))[0]
    )


def runs_of_command(store: Store, command: int, session: int) -> list[tuple[int, int | None]]:
    """The event and problem of each run of a command, in order, as that session sees them."""
    return store.search.rows(
        "SELECT event, problem FROM runs r CROSS JOIN events e ON e.id = r.event"
        f" WHERE command = ? AND ({IS_VISIBLE} OR e.session = ? AND {NOT_REPLACED})"
        " ORDER BY e.time, e.id",
        (command, session),
    )


def files_ending(store: Store, extensions: Iterable[str]) -> list[int]:
    endings = tuple(extensions)
    known = store.history.execute("SELECT id, path FROM files")
    return [row for row, path in known if path.endswith(endings)]


def unparsed_events(store: Store, files: list[int], limit: int) -> list[int]:
    """The newest events with code that has not been parsed."""
    return store.search.column(
        f"SELECT DISTINCT c.event FROM file_changes c {_WITH_NAMES} WHERE {_SHOWS_CODE}"
        " AND d.event IS NULL AND +c.file IN (SELECT value FROM json_each(?))"
        " ORDER BY c.event DESC LIMIT ?",
        (number_list(files), limit),
    )


def possible_definitions(
    store: Store, scope: Scope, files: list[int], part: str, word: str | None
) -> Iterator[tuple[int, int, str | None]]:
    """The event, ordinal and names of the records that may define a name, newest first.

    The name holds `part`, and has a word that starts with `word`. Names are None until parsed.
    """
    # What a result writes is not in its own text. The lines that its diff adds are in its call's.
    mentions = "(SELECT value FROM json_each(:mentions))"
    may_hold = (
        f"(c.event IN {mentions} OR e.type = 'tool_result' AND c.action != 'read'"
        " AND (c.action != 'diff' OR e.call IS NULL"
        f" OR e.call IN (SELECT call FROM events WHERE id IN {mentions})))"
        if word
        else "1"
    )
    yield from store.search.rows(
        f"SELECT c.event, c.ordinal, d.names FROM file_changes c {_WITH_NAMES}"
        f" CROSS JOIN events e ON e.id = c.event WHERE {_SHOWS_CODE}"
        " AND +c.file IN (SELECT value FROM json_each(:files))"
        " AND (d.names IS NULL OR d.names LIKE :part)"
        f" AND (d.names IS NOT NULL OR {may_hold}) AND {scope.events}"
        " ORDER BY e.time DESC, e.id DESC",
        {
            **scope.values,
            "files": number_list(files),
            "part": f"%{part}%",
            "mentions": number_list(_mentions(store, word) if word else ()),
        },
    )


def _mentions(store: Store, word: str) -> list[int]:
    """The tool events with a word that starts so.

    The index holds stems, and a stem may end before the prefix does: `runni` starts `running`,
    which is held as `run`. So this asks for terms directly, and for every stem it could have.
    """
    store.search.execute(
        "CREATE VIRTUAL TABLE IF NOT EXISTS temp.tool_words USING fts5vocab (main, tools, instance)"
    )
    stems = {word[:end] + tail for end in range(2, len(word) + 1) for tail in ("", "e", "i", "l")}
    ranges = [(word, f"{word}\U0010ffff"), *((stem, stem) for stem in stems)]
    found = store.search.executemany(
        "SELECT DISTINCT doc FROM tool_words WHERE term BETWEEN ? AND ?", ranges
    )
    return [row for (row,) in found]
