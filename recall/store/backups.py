"""A backup file: a copy of history.db, with one more table for the files that belong to it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import apsw

from recall.errors import RecallError
from recall.store import connection, history_schema, insights
from recall.store.connection import DAMAGE, rows, transaction, value
from recall.store.database import Store

# What only means something on this machine.
_LEAVE_BEHIND = """
DELETE FROM cursors; DELETE FROM locations; DELETE FROM sources; DELETE FROM ignored_sessions;
DELETE FROM meta WHERE key NOT IN ('epoch', 'revision', 'redaction');
DELETE FROM units WHERE id NOT IN (SELECT unit FROM events UNION SELECT unit FROM session_units);
DELETE FROM withheld_units; UPDATE units SET stamp = NULL;
DROP TABLE IF EXISTS attachments;
CREATE TABLE attachments (name TEXT PRIMARY KEY, content BLOB NOT NULL);
"""


def write(store: Store, path: str, attachments: dict[str, bytes]) -> tuple[int, int]:
    """Fill an empty file with the store as of one moment. Returns its sessions and events."""
    store.history.execute("VACUUM INTO ?", (connection.uri(path, "mode=rw"),))
    with closing(connection.connect(path, writable=True)) as db:
        db.execute("PRAGMA journal_mode = MEMORY; PRAGMA secure_delete = ON").fetchall()
        with transaction(db):
            insights.drop_copies(db)  # the pages themselves go along
            db.execute(_LEAVE_BEHIND)
            db.executemany("INSERT INTO attachments VALUES (?, ?)", attachments.items())
        sessions, events = rows(
            db, "SELECT count(*), coalesce(sum(events), 0) FROM sessions WHERE events > 0"
        )[0]
    return sessions, events


@contextmanager
def opened(path: str) -> Iterator[apsw.Connection]:
    """A backup, or another store's history.db, in today's format. The file is only read."""
    refusal = RecallError(f"{path} is not a recall backup. `recall export --to FILE` makes one.")
    try:
        db = connection.connect(path, writable=False)
    except apsw.Error as error:
        raise refusal from error
    with closing(db):
        try:
            db.execute("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
            # Lets a file that was cut short be read as far as it goes.
            db.execute("PRAGMA writable_schema = ON; BEGIN")
            if value(db, "PRAGMA application_id") != history_schema.APPLICATION_ID or _has_code(db):
                raise refusal
            version = history_schema.version_of(db, path)
        except DAMAGE as error:
            raise refusal from error
        if version == history_schema.VERSION:
            yield db
            return
        with closing(apsw.Connection(":memory:")) as copy:
            with copy.backup("main", db, "main") as backup:
                backup.step()
            history_schema.migrate(copy)
            yield copy


def _has_code(db: apsw.Connection) -> bool:
    """Whether reading it could run anything: recall itself makes only plain tables."""
    return bool(
        value(
            db,
            "SELECT 1 FROM sqlite_schema WHERE type NOT IN ('table', 'index') OR NOT rootpage",
        )
    )


def attachments(db: apsw.Connection) -> dict[str, bytes]:
    if not value(db, "SELECT 1 FROM sqlite_schema WHERE name = 'attachments'"):
        return {}
    return dict(
        rows(
            db,
            "SELECT name, CAST(content AS BLOB) FROM attachments"
            " WHERE typeof(name) = 'text' AND content NOT NULL",
        )
    )
