"""Writing stored text anew: with more secrets masked, or without what was deleted."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from recall.privacy.redaction import Redactor
from recall.store.blocks import BlockReader, BlockWriter
from recall.store.connection import Database
from recall.store.database import Store
from recall.store.history import sessions, summaries
from recall.store.history_schema import REDACTION_VERSION
from recall.store.rewrite import wipe

_SESSION_TEXTS = ("title", "project", "repository")


class StoredChange(NamedTuple):
    ordinal: int
    path: str
    action: str
    details: str | None
    old: bytes | None
    text: bytes | None


class StoredTexts(NamedTuple):
    """All that one event holds of history's words."""

    row: int
    block: int
    text: bytes
    changes: list[StoredChange]

    def pieces(self) -> Iterator[bytes]:
        yield self.text
        for change in self.changes:
            yield change.path.encode()
            yield from filter(None, (change.old, change.text, (change.details or "").encode()))


def texts_of(db: Database, blocks: BlockReader, session: int) -> Iterator[StoredTexts]:
    """The texts of a session's events, in the order in which they are cheapest to read."""
    for span in db.rows(
        "SELECT id, block, start, length FROM events WHERE session = ? ORDER BY block", (session,)
    ):
        yield texts_at(db, blocks, *span)


def texts_at(
    db: Database, blocks: BlockReader, row: int, block: int, start: int, length: int
) -> StoredTexts:
    def read(start: int | None, length: int) -> bytes | None:
        return None if start is None else blocks.read(block, start, length)

    changes = [
        StoredChange(ordinal, path, action, details, read(old_at, old_size), read(at, size))
        for ordinal, path, action, details, old_at, old_size, at, size in db.rows(
            "SELECT ordinal, path, action, details, old_start, old_length, text_start, text_length"
            " FROM file_changes JOIN files ON files.id = file WHERE event = ? ORDER BY ordinal",
            (row,),
        )
    ]
    return StoredTexts(row, block, blocks.read(block, start, length), changes)


def rewrite_blocks(
    db: Database, session: int, old_blocks: set[int], alter: Callable[[bytes], bytes] = bytes
) -> None:
    """Replace blocks by ones that hold only their remaining events' texts, altered.

    The new blocks get new ids: a reader that knows the old spans must not find other text there.
    """
    reader = BlockReader(db)
    spans: dict[int, list[tuple[int, int, int, int]]] = {block: [] for block in old_blocks}
    for row, block, start, length in db.rows(
        "SELECT id, block, start, length FROM events WHERE session = ?", (session,)
    ):
        spans.get(block, []).append((row, block, start, length))
    for old_block, remaining in spans.items():
        writer = BlockWriter(db, session, block_size=1 << 62)
        for span in remaining:
            texts = texts_at(db, reader, *span)
            db.execute(
                "UPDATE events SET block = ?, start = ?, length = ? WHERE id = ?",
                (writer.next_block(), *writer.add(alter(texts.text)), texts.row),
            )
            for change in texts.changes:
                old, text = (part and alter(part) for part in (change.old, change.text))
                db.execute(
                    "UPDATE file_changes SET (old_start, old_length, text_start, text_length)"
                    " = (?, ?, ?, ?) WHERE event = ? AND ordinal = ?",
                    (*writer.add(old), *writer.add(text), texts.row, change.ordinal),
                )
        writer.flush()
        db.execute("DELETE FROM blocks WHERE id = ?", (old_block,))


def preview(store: Store, redactor: Redactor) -> dict[int, int]:
    """For each session that a scrub would change, how many of its events."""
    counts = {}
    for session in sessions.all_rows(store.history):
        events = sum(1 for _ in _exposed(store, session, redactor))
        if events or _new_fields(store.history, session, redactor):
            counts[session] = events
    return counts


def mask_secrets(store: Store, redactor: Redactor) -> None:
    """All or nothing. `wipe.finish` must follow."""
    with store.history.transaction():
        _scrub(store, redactor)


def adopt_built_in_rules(store: Store) -> None:
    """Bring text that an older recall stored under this one's rules."""
    with store.history.transaction():
        # Asked again under the lock: another process may have got here first.
        if store.history.get_meta("redaction") < REDACTION_VERSION:
            _scrub(store, Redactor())
            store.history.set_meta("redaction", REDACTION_VERSION)


def _scrub(store: Store, redactor: Redactor) -> None:
    db, changed = store.history, set()
    for session in sessions.all_rows(db):
        blocks = {texts.block for texts in _exposed(store, session, redactor)}
        fields = _new_fields(db, session, redactor)
        for name, new in fields.items():
            db.execute(f"UPDATE sessions SET {name} = ? WHERE id = ?", (new, session))
        if blocks:
            rewrite_blocks(db, session, blocks, redactor.redact)
        if blocks or fields:
            changed.add(session)
    for table, name, redact in (
        ("events", "tool", Redactor.redact_value),
        ("units", "problem", Redactor.redact_value),
        ("file_changes", "details", redact_json),
    ):
        for old in db.column(f"SELECT DISTINCT {name} FROM {table} WHERE {name} NOT NULL"):
            if (new := redact(redactor, old)) != old:
                db.execute(f"UPDATE {table} SET {name} = ? WHERE {name} = ?", (new, old))
    _scrub_file_paths(db, redactor)
    summaries.update(store, changed)
    wipe.schedule(db)


def redact_json(redactor: Redactor, text: str) -> str:
    """Value by value, so that it stays JSON."""
    data = json.loads(text)
    redacted = redactor.redact_value(data)
    return text if redacted == data else json.dumps(redacted)


def _exposed(store: Store, session: int, redactor: Redactor) -> Iterator[StoredTexts]:
    for texts in texts_of(store.history, store.blocks, session):
        if any(redactor.redact(piece) != piece for piece in texts.pieces()):
            yield texts


def _new_fields(db: Database, session: int, redactor: Redactor) -> dict[str, str]:
    names = (*_SESSION_TEXTS, "details")
    *texts, details = old = db.rows(
        f"SELECT {', '.join(names)} FROM sessions WHERE id = ?", (session,)
    )[0]
    new = (*redactor.redact_value(texts), redact_json(redactor, details))
    return {name: now for name, now, was in zip(names, new, old, strict=True) if now != was}


def _scrub_file_paths(db: Database, redactor: Redactor) -> None:
    for file, path in db.rows("SELECT id, path FROM files"):
        if (new := redactor.redact_value(path)) != path:
            db.execute(
                "INSERT OR IGNORE INTO files (path) VALUES (:new);"
                "UPDATE file_changes SET file = (SELECT id FROM files WHERE path = :new)"
                " WHERE file = :file",
                {"new": new, "file": file},
            )
