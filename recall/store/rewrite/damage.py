"""Telling whether a database is damaged."""

import os
from collections.abc import Callable
from contextlib import closing

import apsw

from recall.records import EVENT_TYPES, KINDS, LATEST_TIME
from recall.store import blocks, connection, history_schema
from recall.store.connection import DAMAGE, Database
from recall.store.database import Store

# Conditions on rows that SQLite finds sound, and that recall cannot have written.
ODD_EVENT = f"""
type NOT IN {tuple(EVENT_TYPES)} OR time NOT BETWEEN 0 AND {LATEST_TIME}
OR (shell | error | branch | copied | shadowed) NOT IN (0, 1) OR standing NOT IN (0, 1, 2)
OR (number | turn | start | length) >> 48
"""
ODD_SESSION = f"kind NOT IN {tuple(KINDS)} OR relation NOT IN ('fork', 'subagent')"
ODD_DETAILS = "details NOT NULL AND NOT (json_valid(details) AND details GLOB '{*')"

_ODD_ROWS = f"""
SELECT 'event ' || id FROM events WHERE {ODD_EVENT}
    OR session NOT IN (SELECT id FROM sessions) OR unit NOT IN (SELECT id FROM units)
UNION ALL SELECT 'session ' || id FROM sessions WHERE {ODD_SESSION} OR {ODD_DETAILS}
UNION ALL SELECT 'event ' || event FROM file_changes WHERE {ODD_DETAILS}
LIMIT 1
"""
_TEXTS = """
SELECT * FROM sessions; SELECT * FROM units; SELECT * FROM files; SELECT * FROM locations;
SELECT DISTINCT tool FROM events; SELECT action, details FROM file_changes; SELECT * FROM meta
"""
_LAYOUT = "SELECT name, sql FROM sqlite_schema"


def in_store(path: str) -> str | None:
    """What is wrong with history.db, if anything. It need not be possible to open it."""

    def check() -> None:
        connection.require_content(path)
        with closing(connection.connect(path, os.access(os.path.dirname(path), os.W_OK))) as db:
            db.execute("BEGIN")  # another process may be half-way through a purge
            with closing(Database(":memory:")) as sound:
                history_schema.migrate(sound, history_schema.stored_version(db, path))
                if not set(sound.rows(_LAYOUT)) <= set(db.rows(_LAYOUT)):
                    raise apsw.CorruptError("its list of tables is wrong")
            history_schema.redaction_of(db)
            check_history(db)

    return _found_by(check) if os.path.exists(path) else None


def in_history(db: Database) -> str | None:
    return _found_by(lambda: check_history(db))


def in_search(store: Store) -> str | None:
    return _found_by(lambda: _check_pages(store.search))


def check_history(db: Database) -> None:
    _check_pages(db)
    if row := db.value(_ODD_ROWS):
        raise apsw.CorruptError(f"{row} makes no sense")
    for _ in db.execute(_TEXTS):
        pass  # each must be UTF-8
    sizes = {
        block: len(blocks.unpack(block, packed))
        for block, packed in db.execute("SELECT id, data FROM blocks")
    }
    for block, end in db.execute("SELECT block, max(start + length) FROM events GROUP BY 1"):
        if end > sizes.get(block, 0):
            raise apsw.CorruptError(f"block {block} is missing or too short")


def _check_pages(db: Database) -> None:
    verdict = db.value("PRAGMA main.integrity_check(1)")
    if verdict != "ok":
        raise apsw.CorruptError(verdict)


def _found_by(check: Callable[[], None]) -> str | None:
    try:
        check()
    # A damaged schema or full-text header shows as a plain SQL error.
    except (*DAMAGE, apsw.SQLError, UnicodeDecodeError, TypeError) as error:
        return " ".join(str(error).split())
    return None
