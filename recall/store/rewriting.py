"""Reading a session's stored texts block by block, and writing blocks anew."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import apsw

from recall.store.blocks import BlockReader, BlockWriter
from recall.store.connection import column, rows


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


def texts_of(db: apsw.Connection, blocks: BlockReader, session: int) -> Iterator[StoredTexts]:
    """The texts of a session's events, in the order in which they are cheapest to read."""
    for span in rows(
        db,
        "SELECT id, block, start, length FROM events WHERE session = ? ORDER BY block",
        (session,),
    ):
        yield texts_at(db, blocks, *span)


def texts_at(
    db: apsw.Connection, blocks: BlockReader, row: int, block: int, start: int, length: int
) -> StoredTexts:
    def read(start: int | None, length: int) -> bytes | None:
        return None if start is None else blocks.read(block, start, length)

    changes = [
        StoredChange(ordinal, path, action, details, read(*spans[:2]), read(*spans[2:]))
        for ordinal, path, action, details, *spans in rows(
            db,
            "SELECT ordinal, path, action, details, old_start, old_length, text_start, text_length"
            " FROM file_changes JOIN files ON files.id = file WHERE event = ? ORDER BY ordinal",
            (row,),
        )
    ]
    return StoredTexts(row, block, blocks.read(block, start, length), changes)


def rewrite_blocks(
    db: apsw.Connection, session: int, old_blocks: set[int], alter: Callable[[bytes], bytes] = bytes
) -> None:
    """Replace blocks by ones that hold only their remaining events' texts, altered.

    The new blocks get new ids: a reader that knows the old spans must not find other text there.
    """
    reader = BlockReader(db)
    spans: dict[int, list[tuple[int, int, int, int]]] = {block: [] for block in old_blocks}
    for span in rows(
        db, "SELECT id, block, start, length FROM events WHERE session = ?", (session,)
    ):
        spans.get(span[1], []).append(span)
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


def all_sessions(db: apsw.Connection) -> list[int]:
    return column(db, "SELECT id FROM sessions ORDER BY id")
