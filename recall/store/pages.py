"""Reading rows straight from the pages of a SQLite file, where SQLite itself gives up.

The format is that of https://sqlite.org/fileformat2.html.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO

_SIZE = 4096  # of every file that recall makes; the header that says so may be lost
_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = _KINDS = (2, 5, 10, 13)
_INTEGER_SIZES = (0, 1, 2, 3, 4, 6, 8)
_GARBLED = (IndexError, ValueError, struct.error)

Row = tuple[int | None, list[Any]]  # the row id, which an index lacks, and the values


@contextmanager
def opened(path: str) -> Iterator["Pages"]:
    with ExitStack() as stack:
        files = [path, *filter(os.path.exists, [f"{path}-wal"])]
        yield Pages(*(stack.enter_context(open(name, "rb")) for name in files))


def contents(file: BinaryIO) -> Iterator[bytes]:
    return (_read_at(file, at) for at in range(0, os.fstat(file.fileno()).st_size, _SIZE))


def _read_at(file: BinaryIO, start: int, length: int = _SIZE) -> bytes:
    """Zeros stand for what the disk cannot read."""
    try:
        return os.pread(file.fileno(), length, start)
    except OSError:
        return bytes(length)


class Pages:
    def __init__(self, file: BinaryIO, log: BinaryIO | None = None) -> None:
        self._places = {
            number: (file, start)
            for number, start in enumerate(range(0, os.fstat(file.fileno()).st_size, _SIZE), 1)
        }
        self._places.update(_committed(log) if log else {})
        self._reached: set[int] = set()
        self.faults = 0  # how often a page or row could not be read

    def _page(self, number: int) -> bytes:
        return _read_at(*self._places[number]) if number in self._places else b""

    def _cells(self, number: int) -> tuple[bytes, int, tuple[int, ...], int | None]:
        """The page, its kind, where its cells start, and its last child."""
        page, at = self._page(number), 100 if number == 1 else 0
        kind, _, count = struct.unpack_from(">BHH", page, at)
        if kind not in _KINDS:
            raise ValueError("not part of a tree")
        if kind in (_INDEX_LEAF, _TABLE_LEAF):
            return page, kind, struct.unpack_from(f">{count}H", page, at + 8), None
        last, *starts = struct.unpack_from(f">I{count}H", page, at + 8)
        return page, kind, tuple(starts), last

    def tree(self, root: int) -> list[int]:
        """The pages that can be reached from a root."""
        found, waiting = {}, [root]
        while waiting:
            try:
                page, _, starts, last = self._cells(number := waiting.pop())
                if number in found:
                    raise ValueError("a loop")
            except _GARBLED:
                self.faults += 1
                continue
            found[number] = True
            if last is not None:
                waiting += [last, *(int.from_bytes(page[at : at + 4]) for at in reversed(starts))]
        self._reached.update(found)
        return list(found)

    def strays(self) -> list[int]:
        """The pages that no tree so far has reached, less those that hold only deleted rows."""
        free: set[int] = set()
        with suppress(*_GARBLED):
            trunk = int.from_bytes(self._page(1)[32:36])
            while trunk and trunk not in free:
                free.add(trunk)
                trunk, count = struct.unpack_from(">II", page := self._page(trunk))
                free.update(struct.unpack_from(f">{count}I", page, 8))
        return sorted(self._places.keys() - self._reached - free)

    def rows(self, numbers: list[int]) -> Iterator[Row]:
        for number in numbers:
            try:
                page, kind, starts, _ = self._cells(number)
            except _GARBLED:
                continue
            for at in () if kind == _TABLE_INTERIOR else starts:
                try:
                    yield self._row(page, kind, at + 4 * (kind == _INDEX_INTERIOR))
                except _GARBLED:
                    self.faults += 1

    def _row(self, page: bytes, kind: int, at: int) -> Row:
        size, at = _varint(page, at)
        row, most, least = None, (_SIZE - 12) * 64 // 255 - 23, (_SIZE - 12) * 32 // 255 - 23
        if kind == _TABLE_LEAF:
            row, at = _varint(page, at)
            row, most = row - (row >> 63 << 64), _SIZE - 35
        here = size if size <= most else least + (size - least) % (_SIZE - 4)
        here = here if here <= most else least
        record, seen = bytearray(page[at : at + here]), set()
        following = int.from_bytes(page[at + here : at + here + 4])
        while len(record) < size:
            if following in seen or not (page := self._page(following)):
                raise ValueError("its overflow is lost")
            seen.add(following)
            following = int.from_bytes(page[:4])
            record += page[4 : 4 + size - len(record)]
        return row, _values(bytes(record))


def _varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for end in range(at, at + 8):
        number = number << 7 | data[end] & 127
        if data[end] < 128:
            return number, end + 1
    return number << 8 | data[at + 8], at + 9


def _values(record: bytes) -> list[Any]:
    start, at = _varint(record, 0)
    values: list[Any] = []
    header_end = start
    while at < header_end:
        kind, at = _varint(record, at)
        size = _INTEGER_SIZES[kind] if kind < 7 else 8 * (kind == 7) + max(kind - 12, 0) // 2
        data, start = record[start : start + size], start + size
        if kind >= 12:
            values.append(data.decode(errors="replace") if kind % 2 else data)
        elif kind == 7:
            values += struct.unpack(">d", data)
        else:
            values.append(int.from_bytes(data, signed=True) + (kind == 9) if kind else None)
    if start != len(record):
        raise ValueError("the wrong length")
    return values


def _committed(log: BinaryIO) -> dict[int, tuple[BinaryIO, int]]:
    """Where a write-ahead log holds newer pages. It counts up to its first wrong checksum."""
    header = _read_at(log, 0, 32)
    order = ">" if header[3:4] == b"\x83" else "<"

    def add(sums: tuple[int, int], data: bytes) -> tuple[int, int]:
        first, second = sums
        for one, other in struct.iter_unpack(f"{order}II", data):
            first = (first + one + second) & 0xFFFFFFFF
            second = (second + other + first) & 0xFFFFFFFF
        return first, second

    committed, pending = {}, {}
    with suppress(struct.error):
        sums = add((0, 0), header[:24])
        for at in range(32, os.fstat(log.fileno()).st_size, 24 + _SIZE):
            frame = _read_at(log, at, 24 + _SIZE)
            number, commits, salt, *stated = struct.unpack_from(">II8sII", frame)
            sums = add(sums, frame[:8] + frame[24:])
            if salt != header[16:24] or list(sums) != stated or not number:
                break
            pending[number] = (log, at + 24)
            if commits:
                committed.update(pending)
                pending.clear()
    return committed
