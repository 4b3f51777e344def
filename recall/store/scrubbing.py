"""Applying redaction rules to what is already stored."""

import json
from collections.abc import Iterator

import apsw

from recall.ingest.redaction import Redactor
from recall.store import rewriting, summaries, wiping
from recall.store.connection import column, get_meta, rows, set_meta, transaction
from recall.store.database import Store
from recall.store.history_schema import REDACTION_VERSION

_SESSION_TEXTS = ("title", "project", "repository")


def preview(store: Store, redactor: Redactor) -> dict[int, int]:
    """For each session that a scrub would change, how many of its events."""
    counts = {}
    for session in rewriting.all_sessions(store.history):
        events = sum(1 for _ in _exposed(store, session, redactor))
        if events or _new_fields(store.history, session, redactor):
            counts[session] = events
    return counts


def scrub(store: Store, redactor: Redactor) -> None:
    """All or nothing. `wiping.finish` must follow."""
    with transaction(store.history):
        _scrub(store, redactor)


def adopt_built_in_rules(store: Store) -> None:
    """Bring text that an older recall stored under this one's rules."""
    with transaction(store.history):
        # Asked again under the lock: another process may have got here first.
        if get_meta(store.history, "redaction") < REDACTION_VERSION:
            _scrub(store, Redactor(with_user_patterns=False))
            set_meta(store.history, "redaction", REDACTION_VERSION)


def _scrub(store: Store, redactor: Redactor) -> None:
    db, changed = store.history, set()
    for session in rewriting.all_sessions(db):
        blocks = {texts.block for texts in _exposed(store, session, redactor)}
        fields = _new_fields(db, session, redactor)
        for name, new in fields.items():
            db.execute(f"UPDATE sessions SET {name} = ? WHERE id = ?", (new, session))
        if blocks:
            rewriting.rewrite_blocks(db, session, blocks, redactor.redact)
        if blocks or fields:
            changed.add(session)
    for table, name, redact in (
        ("events", "tool", Redactor.redact_value),
        ("units", "problem", Redactor.redact_value),
        ("file_changes", "details", redact_json),
    ):
        for old in column(db, f"SELECT DISTINCT {name} FROM {table} WHERE {name} NOT NULL"):
            if (new := redact(redactor, old)) != old:
                db.execute(f"UPDATE {table} SET {name} = ? WHERE {name} = ?", (new, old))
    _scrub_file_paths(db, redactor)
    summaries.update(store, changed)
    wiping.schedule(db)


def redact_json(redactor: Redactor, text: str) -> str:
    """Value by value, so that it stays JSON."""
    data = json.loads(text)
    redacted = redactor.redact_value(data)
    return text if redacted == data else json.dumps(redacted)


def _exposed(store: Store, session: int, redactor: Redactor) -> Iterator[rewriting.StoredTexts]:
    for texts in rewriting.texts_of(store.history, store.blocks, session):
        if any(redactor.redact(piece) != piece for piece in texts.pieces()):
            yield texts


def _new_fields(db: apsw.Connection, session: int, redactor: Redactor) -> dict[str, str]:
    names = (*_SESSION_TEXTS, "details")
    *texts, details = old = rows(
        db, f"SELECT {', '.join(names)} FROM sessions WHERE id = ?", (session,)
    )[0]
    new = (*redactor.redact_value(texts), redact_json(redactor, details))
    return {name: now for name, now, was in zip(names, new, old, strict=True) if now != was}


def _scrub_file_paths(db: apsw.Connection, redactor: Redactor) -> None:
    for file, path in rows(db, "SELECT id, path FROM files"):
        if (new := redactor.redact_value(path)) != path:
            db.execute(
                "INSERT OR IGNORE INTO files (path) VALUES (:new);"
                "UPDATE file_changes SET file = (SELECT id FROM files WHERE path = :new)"
                " WHERE file = :file",
                {"new": new, "file": file},
            )
