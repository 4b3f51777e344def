"""The layout of history.db, the durable store, and the steps that bring an old one up to date."""

import os

import apsw

from recall.errors import StoreError
from recall.store.connection import Database, EmptiedError

APPLICATION_ID = 0x52434C48  # "RCLH"

# Raised whenever the built-in rules find more. Text stored under a lower one is then scrubbed.
REDACTION_VERSION = 2

IMPORTED = -1  # as units.reader: it was read by another store, and is never looked for here

# Values of events.standing.
LIVE = 0
SUPERSEDED = 1  # no longer in its source; still shown and searched
REPLACED = 2  # came from a fallback reader, and a better one has since read the session

# Conditions on an event `e`. docs/architecture.md has the table of states.
IS_LIVE = f"e.standing = {LIVE}"
NOT_REPLACED = f"e.standing != {REPLACED}"  # it is part of its own session
IS_HIDDEN = f"e.shadowed OR e.standing = {REPLACED}"  # spelled as in the index `events_hidden`
IS_VISIBLE = f"NOT ({IS_HIDDEN})"  # it counts when looking across sessions
IS_INHERITED = "(e.copied OR e.shadowed)"

# The actions of a file record `c` that change the file.
CHANGING = ("write", "edit", "diff", "patch", "delete")
IS_CHANGING = f"c.action IN {CHANGING}"

_FIRST_LAYOUT = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE sources (name TEXT PRIMARY KEY, resume TEXT) WITHOUT ROWID;

-- Places to read besides a plugin's own: added by the user, or once named by a variable.
CREATE TABLE locations (
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;

-- A unit is what a plugin reads at one go: a file, or one key of a database.
CREATE TABLE units (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    reader INTEGER NOT NULL,
    path TEXT NOT NULL,
    key TEXT NOT NULL,
    rank INTEGER NOT NULL,            -- where units overlap, the lowest rank tells the session
    stamp TEXT,                       -- what it looked like when last read to its end
    plugin TEXT,                      -- the digest of the plugin that read it
    generation INTEGER NOT NULL DEFAULT 0,  -- goes up whenever it is read again from the start
    gone INTEGER NOT NULL DEFAULT 0,
    began INTEGER,                    -- orders the units of one session
    bad_lines INTEGER NOT NULL DEFAULT 0,
    problem TEXT,
    depends TEXT,                     -- side files and their stamps, as JSON
    UNIQUE (source, reader, path, key)
);

-- Apart from units, so that listing those does not page through plugins' state.
CREATE TABLE cursors (unit INTEGER PRIMARY KEY, cursor BLOB NOT NULL);

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL,
    native_id TEXT NOT NULL,
    kind TEXT NOT NULL DEFAULT 'session',
    project TEXT,
    repository TEXT,
    title TEXT,                       -- as the source names it
    opening TEXT,                     -- the first prompt, for want of a title
    parent TEXT,                      -- a native id in the same source
    relation TEXT,
    started INTEGER NOT NULL DEFAULT 0,
    ended INTEGER NOT NULL DEFAULT 0,
    events INTEGER NOT NULL DEFAULT 0,
    next_number INTEGER NOT NULL DEFAULT 0,
    path TEXT,
    gone INTEGER NOT NULL DEFAULT 0,
    details TEXT NOT NULL DEFAULT '{}',  -- model, tokens, link and the like, as JSON
    revision INTEGER NOT NULL DEFAULT 0, -- the store's revision when this last changed
    UNIQUE (native_id, source)
);
CREATE INDEX sessions_by_revision ON sessions (revision);

CREATE TABLE session_units (
    session INTEGER NOT NULL,
    unit INTEGER NOT NULL,
    PRIMARY KEY (session, unit)
) WITHOUT ROWID;
CREATE INDEX session_units_by_unit ON session_units (unit);

-- Redacted text, as zstd frames. A block belongs to one session.
CREATE TABLE blocks (id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, data BLOB);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL,
    number INTEGER NOT NULL,          -- never changes
    turn INTEGER NOT NULL,
    type TEXT NOT NULL,
    time INTEGER NOT NULL,
    tool TEXT,
    call INTEGER,
    shell INTEGER NOT NULL,
    error INTEGER NOT NULL,
    branch INTEGER NOT NULL,
    copied INTEGER NOT NULL,          -- the plugin knows it to be a copy
    shadowed INTEGER NOT NULL DEFAULT 0,  -- another stored session owns it
    standing INTEGER NOT NULL DEFAULT 0,
    key INTEGER,                      -- a hash of its id in the source; finds copies
    digest INTEGER NOT NULL,          -- a hash of its content; finds it again on a re-read
    unit INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    position INTEGER NOT NULL,        -- its order within the unit
    line INTEGER,
    block INTEGER NOT NULL,
    start INTEGER NOT NULL,
    length INTEGER NOT NULL,
    UNIQUE (session, number)
);
CREATE INDEX events_by_key ON events (key) WHERE key IS NOT NULL;
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_hidden ON events (session) WHERE shadowed OR standing = 2;

-- What an event shows of a file. Both texts lie in the event's block.
CREATE TABLE file_changes (
    event INTEGER NOT NULL,
    ordinal INTEGER NOT NULL,
    file INTEGER NOT NULL,
    action TEXT NOT NULL,
    details TEXT,                     -- the plugin's other fields, as JSON
    old_start INTEGER,
    old_length INTEGER,
    text_start INTEGER,
    text_length INTEGER,
    PRIMARY KEY (event, ordinal)
) WITHOUT ROWID;
CREATE INDEX file_changes_by_file ON file_changes (file);
CREATE INDEX file_moves ON file_changes (event) WHERE instr(details, '"to":');

CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE);

-- What must not be stored again, as hashes. See exclusions.py.
CREATE TABLE purged (mark INTEGER PRIMARY KEY);

-- Units of which something was kept out. They are read again when .recallignore changes.
CREATE TABLE withheld_units (unit INTEGER PRIMARY KEY);

-- The sessions that the present .recallignore keeps out.
CREATE TABLE ignored_sessions (mark INTEGER PRIMARY KEY);
"""

# Format version N is what the first N steps make. A released step is never edited.
_STEPS = (_FIRST_LAYOUT,)
VERSION = len(_STEPS)


def version_of(db: Database, path: str) -> int:
    """The format version; 0 for an empty file. Refuses what this recall must not touch."""
    version = db.version_of(path, APPLICATION_ID)
    if version > VERSION:
        raise StoreError(
            f"{path} was written by a newer recall (format {version}; this one reads {VERSION}), "
            "and is untouched. Upgrade recall."
        )
    return version


def stored_version(db: Database, path: str) -> int:
    """As `version_of`, for a store's own file, which is never without a format."""
    if version := version_of(db, path):
        return version
    raise EmptiedError("it has been emptied")


def redaction_of(db: Database) -> int:
    if isinstance(version := db.get_meta("redaction"), int):
        return version
    raise apsw.CorruptError("its redaction version is lost")


def migrate(db: Database, to: int | None = None) -> None:
    to = to or VERSION
    with db.transaction():
        # Asked again under the lock: another process may have got here first.
        version = db.value("PRAGMA user_version")
        for step in _STEPS[version:to]:
            db.execute(step)
        if version == 0:
            start_epoch(db)
            db.set_meta("redaction", REDACTION_VERSION)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {to}")


def start_epoch(db: Database) -> None:
    """Declare that stored text was removed or altered, so that search.db is derived afresh."""
    db.set_meta("epoch", os.urandom(8).hex())
