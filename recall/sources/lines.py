"""Reading a growing file line by line, from where the last reading stopped."""

import codecs
from collections.abc import Callable, Iterator
from typing import IO

import xxhash

MAX_LINE_BYTES = 64 << 20
NOT_UTF8 = "not UTF-8, so some characters were replaced"
_CHUNK = 1 << 20


def open_source(path: str) -> IO[bytes]:
    if path.endswith(".zst"):
        from recall.compression import zstd

        return zstd.open(path)  # type: ignore[return-value]
    return open(path, "rb", buffering=_CHUNK)


class LineReader:
    """`offset`, `newlines` and `digest` describe all that has been handed out."""

    def __init__(self, file: IO[bytes], on_skip: Callable[[], None]) -> None:
        """`on_skip` is called for each chunk that is passed over, which may be gigabytes."""
        self._on_skip = on_skip
        self._file = file
        self._hash = xxhash.xxh3_64()
        self.offset = 0
        self.newlines = 0

    @property
    def digest(self) -> int:
        return self._hash.intdigest()

    def resume(self, offset: int, newlines: int, digest: int) -> bool:
        """Skip what was read before, if every byte of it is still the same."""
        while self.offset < offset and (
            chunk := self._file.read(min(_CHUNK, offset - self.offset))
        ):
            self._take(chunk)
            self._on_skip()
        if (self.offset, self.digest) == (offset, digest):
            self.newlines = newlines
            return True
        self._file.seek(0)
        self._hash.reset()
        self.offset = 0
        return False

    def lines(self, is_whole: Callable[[bytes], bool]) -> Iterator[tuple[int, bytes | None]]:
        """Each line with its number; None for one over the limit.

        A last line without a newline is left for later, unless `is_whole` accepts it.
        """
        while line := self._file.readline(MAX_LINE_BYTES + 1):
            number = self.newlines + 1
            if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                self._skip_rest_of(line)
                yield number, None
                continue
            content = line.removeprefix(codecs.BOM_UTF8) if self.offset == 0 else line
            if line.endswith(b"\n"):
                self.newlines += 1
            elif not is_whole(content):
                return
            self._take(line)
            yield number, content

    def _skip_rest_of(self, piece: bytes) -> None:
        while piece:
            self._take(piece)
            self._on_skip()
            if piece.endswith(b"\n"):
                self.newlines += 1
                return
            piece = self._file.readline(_CHUNK)

    def _take(self, data: bytes) -> None:
        self._hash.update(data)
        self.offset += len(data)
