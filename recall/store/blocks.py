"""Stored text: many events' texts compressed together, each found by its span."""

import apsw

from recall.compression import zstd
from recall.store.connection import Database

_CACHED_BLOCKS = 16
_LARGEST_BLOCK = 512 << 20  # beyond what any reader can hand over, so a sign of damage
# Level 1 packs in two thirds of the default level's time, and the store is 2% larger for it.
_PACKING: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.window_log: 20,
    zstd.CompressionParameter.checksum_flag: 1,
}


def unpack(block: int, packed: bytes) -> bytes:
    try:
        if (size := zstd.get_frame_info(packed).decompressed_size or 0) <= _LARGEST_BLOCK:
            unpacker = zstd.ZstdDecompressor()
            data = unpacker.decompress(packed, size + 1)  # the exact size halves the time
            if unpacker.eof:
                return data
    except zstd.ZstdError as error:
        raise apsw.CorruptError(f"block {block}: {error}") from error
    raise apsw.CorruptError(f"block {block} has the wrong length")


class BlockReader:
    def __init__(self, history: Database) -> None:
        self._history = history
        self._recent: dict[int, bytes] = {}

    def whole(self, block: int) -> bytes:
        data = self._recent.pop(block, None)
        if data is None:
            packed = self._history.value("SELECT data FROM blocks WHERE id = ?", (block,))
            # None: purged since the caller read the event.
            data = b"" if packed is None else unpack(block, packed)
            if len(self._recent) >= _CACHED_BLOCKS:
                del self._recent[next(iter(self._recent))]
        self._recent[block] = data
        return data

    def read(self, block: int, start: int, length: int) -> bytes:
        return self.whole(block)[start : start + length] if length else b""

    def text(self, block: int, start: int, length: int) -> str:
        return self.read(block, start, length).decode(errors="replace")


class BlockWriter:
    """Fills one session's blocks. A text lies in one block, however long it is."""

    def __init__(self, history: Database, session: int, block_size: int) -> None:
        self._history = history
        self._session = session
        self._block_size = block_size
        self._block: int | None = None
        self._data = bytearray()
        self._starts: dict[bytes, int] = {}

    def next_block(self) -> int:
        """The block that the next event's texts go to."""
        if len(self._data) >= self._block_size:
            self.flush()
        if self._block is None:
            self._history.execute("INSERT INTO blocks (session) VALUES (?)", (self._session,))
            self._block = self._history.last_insert_rowid()
        return self._block

    def add(self, text: bytes | None) -> tuple[int, int] | tuple[None, None]:
        """The start and length of the text in the current block."""
        if text is None:
            return None, None
        start = self._starts.setdefault(text, len(self._data))
        if start == len(self._data):
            self._data += text
        return start, len(text)

    def flush(self) -> None:
        if self._block is not None:
            self._history.execute(
                "UPDATE blocks SET data = ? WHERE id = ?",
                (zstd.compress(self._data, options=_PACKING), self._block),
            )
        self._block, self._data, self._starts = None, bytearray(), {}
