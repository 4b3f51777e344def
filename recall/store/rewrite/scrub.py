"""Writing stored text anew: with more secrets masked, or without what was deleted."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from recall.privacy.masking import Masker
from recall.store.blocks import BlockReader, BlockWriter
from recall.store.connection import Database
from recall.store.database import Store
from recall.store.history import secrets, sessions, summaries
from recall.store.history.secrets import ProjectSecrets
from recall.store.history_schema import REDACTION_VERSION
from recall.store.rewrite import wipe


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


def preview(store: Store, redactor: Masker) -> dict[int, int]:
    """For each session that a scrub would change, how many of its events."""
    counts, known = {}, ProjectSecrets(store)
    for session, scope in _scopes(store.history).items():
        maskers = list(filter(None, (redactor, known.if_any(scope))))
        events = {texts.row for masker in maskers for texts in _exposed(store, session, masker)}
        if events or any(_new_fields(store.history, session, masker) for masker in maskers):
            counts[session] = len(events)
    return counts


def mask_secrets(store: Store, redactor: Masker) -> None:
    """All or nothing. `wipe.finish` must follow."""
    with store.history.transaction():
        _scrub(store, redactor)


def adopt_built_in_rules(store: Store, redactor: Masker) -> None:
    """Bring text that an older recall stored under this one's rules."""
    with store.history.transaction():
        # Asked again under the lock: another process may have got here first.
        if store.history.get_meta("redaction") < REDACTION_VERSION:
            _scrub(store, redactor)
            store.history.execute("DELETE FROM cursors")  # those of 0.1.0 were not encrypted
            store.history.set_meta("redaction", REDACTION_VERSION)


def spread_secrets(store: Store) -> None:
    """Mask what has just been recognised in the text from before. `wipe.finish` must follow."""
    if secrets.due(store):
        with store.history.transaction():
            _spread_secrets(store)


def _spread_secrets(store: Store, *, is_thorough: bool = False) -> None:
    """If thorough, all known secrets in all text, which an older recall may have stored."""
    db, known = store.history, ProjectSecrets(store)
    scopes, changed = _scopes(db), set()
    if is_thorough:
        work = {s: (1 << 62, masker) for s in set(scopes.values()) if (masker := known.if_any(s))}
    else:
        due = secrets.due(store).items()
        work = {s: (last, known.of_scope(s).only(set(digests))) for s, (last, digests) in due}
    for session, scope in scopes.items():
        if scope in work:
            last, masker = work[scope]
            sql = "SELECT DISTINCT block FROM events WHERE session = ? AND id <= ?"
            earlier = db.column(sql, (session, last))
            blocks = {block for block in earlier if masker.find(store.blocks.whole(block))}
            if _mask_session(store, session, blocks, masker):
                changed.add(session)
    secrets.clear_due(store)
    if changed:
        summaries.update(store, changed)
        wipe.schedule(db)


def _scopes(db: Database) -> dict[int, str]:
    found = db.execute("SELECT id, source, native_id, project, repository FROM sessions")
    return {session: secrets.scope_of(*fields) for session, *fields in found}


def _mask_session(store: Store, session: int, blocks: set[int], redactor: Masker) -> bool:
    """Returns whether anything changed."""
    db, fields = store.history, _new_fields(store.history, session, redactor)
    for name, new in fields.items():
        db.execute(f"UPDATE sessions SET {name} = ? WHERE id = ?", (new, session))
    if blocks:
        rewrite_blocks(db, session, blocks, redactor.redact)
    return bool(blocks or fields)


def _scrub(store: Store, redactor: Masker) -> None:
    db, changed = store.history, set()
    found: dict[int, dict[bytes, str]] = {}
    for session in sessions.all_rows(db):
        redactor.found = found[session] = _bare_secrets(store, session)
        blocks = {texts.block for texts in _exposed(store, session, redactor)}
        if _mask_session(store, session, blocks, redactor):
            changed.add(session)
    redactor.found = {}
    for table, name, redact in (
        ("events", "tool", redactor.redact_path),
        ("units", "problem", redactor.redact_value),
        ("file_changes", "details", redactor.redact_details),
    ):
        for old in db.column(f"SELECT DISTINCT {name} FROM {table} WHERE {name} NOT NULL"):
            if (new := redact(old)) != old:
                db.execute(f"UPDATE {table} SET {name} = ? WHERE {name} = ?", (new, old))
    _scrub_file_paths(db, redactor)
    known = ProjectSecrets(store)
    for session, scope in _scopes(db).items():
        known.learn(scope, found[session])
    _spread_secrets(store, is_thorough=True)
    summaries.update(store, changed)
    wipe.schedule(db)


def _exposed(store: Store, session: int, redactor: Masker) -> Iterator[StoredTexts]:
    for texts in texts_of(store.history, store.blocks, session):
        paths = {c.path.encode() for c in texts.changes if redactor.redact_path(c.path) == c.path}
        if any(redactor.redact(piece) != piece for piece in texts.pieces() if piece not in paths):
            yield texts


def _bare_secrets(store: Store, session: int) -> dict[bytes, str]:
    """Those that only the command which printed them, or the name of their file, shows."""
    from recall.privacy.secret_layouts import bare_values
    from recall.privacy.secret_values import prints_secret

    found: dict[bytes, str] = {}
    printing = set()
    for call, is_command, *span in store.history.rows(
        "SELECT call, shell AND type = 'tool_call', id, block, start, length FROM events"
        " WHERE session = ? AND call NOT NULL ORDER BY number",
        (session,),
    ):
        texts = texts_at(store.history, store.blocks, *span)
        command = texts.text.decode(errors="replace")
        if any(map(prints_secret, [command] if is_command else [c.path for c in texts.changes])):
            printing.add(call)
        if call in printing and not is_command:
            for text in (texts.text, *(change.text or b"" for change in texts.changes)):
                found.update((text[start:end], "secret") for start, end in bare_values(text))
    return found


def _new_fields(db: Database, session: int, redactor: Masker) -> dict[str, str]:
    redactions: dict[str, Callable[[str], str]] = {
        "title": redactor.redact_value,
        "project": redactor.redact_path,
        "repository": redactor.redact_path,
        "details": redactor.redact_details,
    }
    [stored] = db.rows(f"SELECT {', '.join(redactions)} FROM sessions WHERE id = ?", (session,))
    return {
        name: new
        for (name, redact), old in zip(redactions.items(), stored, strict=True)
        if old and (new := redact(old)) != old
    }


def _scrub_file_paths(db: Database, redactor: Masker) -> None:
    for file, path in db.rows("SELECT id, path FROM files"):
        if (new := redactor.redact_path(path)) != path:
            db.execute(
                "INSERT OR IGNORE INTO files (path) VALUES (:new);"
                "UPDATE file_changes SET file = (SELECT id FROM files WHERE path = :new)"
                " WHERE file = :file",
                {"new": new, "file": file},
            )
