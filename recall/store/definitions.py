"""What the code in file records defines, as derived into search.db."""

from collections.abc import Iterable, Iterator

from recall.store.connection import column, number_list, rows
from recall.store.database import Store
from recall.store.scope import Scope

_SHOWS_CODE = "c.text_length AND c.action != 'snapshot'"
_WITH_NAMES = "LEFT JOIN definitions d ON d.event = c.event AND d.ordinal = c.ordinal"


def files_ending(store: Store, extensions: Iterable[str]) -> list[int]:
    endings = tuple(extensions)
    known = store.history.execute("SELECT id, path FROM files")
    return [row for row, path in known if path.endswith(endings)]


def pending(store: Store, files: list[int], limit: int) -> list[int]:
    """The newest events with code that has not been parsed."""
    return column(
        store.search,
        f"SELECT DISTINCT c.event FROM file_changes c {_WITH_NAMES} WHERE {_SHOWS_CODE}"
        " AND d.event IS NULL AND +c.file IN (SELECT value FROM json_each(?))"
        " ORDER BY c.event DESC LIMIT ?",
        (number_list(files), limit),
    )


def candidates(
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
    yield from rows(
        store.search,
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
