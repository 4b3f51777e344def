"""The layout of search.db. It holds nothing of its own, so an older layout just starts afresh."""

from contextlib import ExitStack, closing, suppress

import apsw

from recall import locks
from recall.caller import Caller
from recall.errors import StoreError
from recall.store import connection
from recall.store.connection import Database

_APPLICATION_ID = 0x52434C53  # "RCLS"
_LAYOUT_VERSION = 2

TOKENIZER = ("porter", "unicode61", "remove_diacritics", "2")
_OPTIONS = f"content = '', tokenize = '{' '.join(TOKENIZER)}'"

# The row id is the event's, or in `titles` the session's.
KEYWORD_TABLES = f"""
CREATE VIRTUAL TABLE prose USING fts5 (text, {_OPTIONS}, columnsize = 0);
CREATE VIRTUAL TABLE tools USING fts5 (text, {_OPTIONS}, columnsize = 0);
CREATE VIRTUAL TABLE titles USING fts5 (text, {_OPTIONS}, contentless_delete = 1);
INSERT INTO prose (prose, rank) VALUES ('hashsize', 16000000);
INSERT INTO tools (tools, rank) VALUES ('hashsize', 16000000);
"""

_OTHER_TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE VIRTUAL TABLE prose_terms USING fts5vocab (prose, row);
CREATE VIRTUAL TABLE tools_terms USING fts5vocab (tools, row);

-- Prose that has no vectors yet. A negative `event` stands for the title of that session.
CREATE TABLE backlog (event INTEGER PRIMARY KEY, time INTEGER NOT NULL);
CREATE INDEX backlog_by_time ON backlog (time);

-- Keyed by the passage's content, so the same words are embedded once.
CREATE TABLE vectors (id INTEGER PRIMARY KEY, digest INTEGER NOT NULL UNIQUE, vector BLOB NOT NULL);

CREATE TABLE passages (
    session INTEGER NOT NULL,
    opens_prompt INTEGER NOT NULL,    -- it is a title, or the first passage of a prompt
    event INTEGER NOT NULL,
    start INTEGER NOT NULL,
    length INTEGER NOT NULL,
    vector INTEGER NOT NULL,
    signs BLOB NOT NULL,              -- the vector at one bit a dimension, for a first rough scan
    PRIMARY KEY (session, opens_prompt, event, start)
) WITHOUT ROWID;

-- The mean of a session's vectors.
CREATE TABLE topics (session INTEGER PRIMARY KEY, vector BLOB NOT NULL);

CREATE TABLE columns (name TEXT, chunk INTEGER, data BLOB NOT NULL, UNIQUE (name, chunk));
"""

# The tables that `errors` and `symbols` fill when first asked.
DERIVED_COLUMNS = {
    # The result of each shell command, and each failure of another tool.
    "runs": """(
        event INTEGER PRIMARY KEY,
        call INTEGER,                 -- the row of its call
        command INTEGER NOT NULL,     -- a hash of the project and of the programs that it ran
        problem INTEGER,              -- a hash that repeats share; NULL if it passed
        kind TEXT,
        message TEXT
    )""",
    # What one file record defines: a line of `name kind line` for each.
    "definitions": """(
        event INTEGER NOT NULL,
        ordinal INTEGER NOT NULL,
        names TEXT NOT NULL,
        UNIQUE (event, ordinal)
    )""",
}
DERIVED_INDEXES = {
    "runs": ("runs_by_command ON runs (command)", "failures ON runs (problem) WHERE problem")
}

_DERIVED_TABLES = "".join(
    f"CREATE TABLE {name} {columns};" for name, columns in DERIVED_COLUMNS.items()
) + "".join(f"CREATE INDEX {index};" for indexes in DERIVED_INDEXES.values() for index in indexes)
CLEAR_DERIVED = "".join(f"DELETE FROM {name};" for name in DERIVED_COLUMNS)


def open_search(caller: Caller, path: str, history_path: str, writable: bool) -> Database:
    db = _open_if_current(path, writable)
    if db is None:
        if not writable:
            raise StoreError(
                f"{path} must be rebuilt but is read-only here. "
                "Run `recall index` where it can be written."
            )
        with locks.hold(caller, "layout"):
            db = _open_if_current(path, writable) or _create(path)
    if writable:
        db.prepare_for_writing()
    db.execute("ATTACH ? AS history", (connection.reading_uri(history_path, writable),))
    return db


def _open_if_current(path: str, writable: bool) -> Database | None:
    with suppress(apsw.CantOpenError, *connection.DAMAGE), ExitStack() as stack:
        db = stack.enter_context(closing(connection.connect(path, writable)))
        version = db.version_of(path, _APPLICATION_ID)
        if version > _LAYOUT_VERSION:
            raise StoreError(
                f"{path} was written by a newer recall, and is untouched. Upgrade recall, or "
                "restart it if you just have. To stay with this one, delete that file."
            )
        if version == _LAYOUT_VERSION:
            stack.pop_all()
            return db
    return None


def _create(path: str) -> Database:
    with connection.created(path) as db:
        db.execute("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA synchronous = OFF")
        with db.transaction():
            db.execute(KEYWORD_TABLES + _OTHER_TABLES + _DERIVED_TABLES)
            db.pragma("application_id", _APPLICATION_ID)
            db.pragma("user_version", _LAYOUT_VERSION)
    return connection.connect(path, writable=True)
