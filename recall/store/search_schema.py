"""The layout of search.db. It holds nothing of its own, so a changed layout just starts afresh."""

import os
from contextlib import suppress

import apsw

from recall import locks
from recall.errors import RecallError
from recall.store import activity_schema, connection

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


def open_search(path: str, history_path: str, writable: bool) -> apsw.Connection:
    db = _open_if_current(path, writable)
    if db is None:
        if not writable:
            raise RecallError(
                f"{path} must be rebuilt but is read-only here. "
                "Run `recall index` where it can be written."
            )
        with locks.hold("layout"):
            db = _open_if_current(path, writable) or _create(path)
    if writable:
        connection.prepare_for_writing(db)
    db.execute("ATTACH ? AS history", (connection.reading_uri(history_path, writable),))
    return db


def _open_if_current(path: str, writable: bool) -> apsw.Connection | None:
    try:
        db = connection.connect(path, writable)
        application, version = db.execute(
            "SELECT a.*, v.* FROM pragma_application_id a, pragma_user_version v"
        ).get
    except (apsw.CantOpenError, *connection.DAMAGE):
        return None
    if (application, version) == (_APPLICATION_ID, _LAYOUT_VERSION):
        return db
    is_foreign = application != _APPLICATION_ID and connection.value(
        db,
        "SELECT count(*) FROM sqlite_schema, pragma_application_id WHERE application_id != ?",
        (_APPLICATION_ID,),
    )
    db.close()
    if is_foreign:
        raise RecallError(
            f"{path} belongs to another program, and is untouched. "
            "Set RECALL_HOME to give recall a folder of its own."
        )
    return None


def _create(path: str) -> apsw.Connection:
    """Built under another name, so that no process ever opens a half-made one."""
    draft = f"{path}.new"
    delete_files(draft)
    connection.create_private(draft)
    db = connection.connect(draft, writable=True)
    db.execute("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA synchronous = OFF")
    with connection.transaction(db):
        db.execute(KEYWORD_TABLES + _OTHER_TABLES + activity_schema.TABLES)
        db.pragma("application_id", _APPLICATION_ID)
        db.pragma("user_version", _LAYOUT_VERSION)
    connection.enable_wal(db)
    db.close()
    delete_files(path)
    os.rename(draft, path)
    return connection.connect(path, writable=True)


def delete_files(path: str) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            os.remove(path + suffix)
