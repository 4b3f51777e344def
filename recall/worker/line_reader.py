"""Running a `line` reader over what is new in a growing file."""

import codecs
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import shake_256
from typing import IO, Any

import msgspec
import xxhash

from recall.errors import PluginError, RunawayError
from recall.sources.jobs import NOT_UTF8
from recall.store.history.incoming import NewEvent
from recall.worker import decoding
from recall.worker.messages import SessionFields
from recall.worker.normalise import Memory
from recall.worker.sandbox import allow_time
from recall.worker.unit import UnitReading

MAX_LINE_BYTES = 64 << 20
_CHUNK = 1 << 20

_INTACT = bytes(16)  # starts what is sealed, and so shows whether the key was right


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
        self._hash = xxhash.xxh3_128()
        self.offset = 0
        self.newlines = 0

    @property
    def digest(self) -> bytes:
        return self._hash.digest()

    def skip_to(self, offset: int) -> None:
        while self.offset < offset and (
            chunk := self._file.read(min(_CHUNK, offset - self.offset))
        ):
            self._take(chunk)
            self._on_skip()

    def rewind(self) -> None:
        self._file.seek(0)
        self._hash.reset()
        self.offset = 0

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


class _Cursor(msgspec.Struct):
    """`sealed` is a `_Progress`, which may quote secrets and what is purged or ignored.

    So it is encrypted, with the hash of the bytes read so far as the key. Only someone who has
    those bytes can read it, and it fits no file in which one of them has changed.
    """

    offset: int
    salt: bytes
    sealed: bytes


class _Progress(msgspec.Struct):
    newlines: int
    state: dict[Any, Any]
    memory: Memory
    bad_lines: int
    problem: str | None


def _encrypt(data: bytes, key: bytes) -> bytes:
    """Decrypts as well."""
    stream = shake_256(key).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))


def read(reading: UnitReading, table: Any) -> None:
    with open_source(reading.job.unit.path) as file:
        decoding.refuse_wide_text(file.read(8))
        file.seek(0)
        # Time spent passing over bytes is not the plugin's.
        _LineRun(reading, table, LineReader(file, allow_time)).run()


class _LineRun:
    def __init__(self, reading: UnitReading, table: Any, lines: LineReader) -> None:
        self._reading = reading
        self._sandbox = reading.sandbox
        self._lines = lines
        self._on_record, self._on_line = table["record"], table["line"]
        job = reading.job
        self._decoder = decoding.decoder_for(tuple(job.reader.fields))
        self._ignored_types = job.reader.ignored_types
        self._so_far = SessionFields()
        self._events: list[NewEvent] = []
        self._state = self._sandbox.to_lua(self._resume() | reading.file_fields())

    def _resume(self) -> dict[Any, Any]:
        """Go on from the stored cursor if it still fits the file. Returns the plugin's state."""
        reading = self._reading
        try:
            cursor = msgspec.msgpack.decode(reading.job.cursor or b"", type=_Cursor)
        except msgspec.DecodeError:
            return {}
        self._lines.skip_to(cursor.offset)
        plain = _encrypt(cursor.sealed, cursor.salt + self._lines.digest)
        if not plain.startswith(_INTACT):
            self._lines.rewind()
            return {}
        progress = msgspec.msgpack.decode(plain.removeprefix(_INTACT), type=_Progress)
        self._lines.newlines = progress.newlines
        reading.restarts = False
        reading.access.go_on()
        reading.normaliser.memory = progress.memory
        reading.bad_lines, reading.problem = progress.bad_lines, progress.problem
        return progress.state

    def run(self) -> None:
        reading = self._reading
        for reading.line, line in self._lines.lines(decoding.is_whole_record):
            try:
                if line is None:
                    reading.note_bad_line(f"longer than the limit of {MAX_LINE_BYTES >> 20} MB")
                elif self._on_record:
                    self._feed_records(line)
                else:
                    self._feed(
                        self._on_line, line if line.endswith(b"\n") else line + b"\n", len(line)
                    )
                if line and not self._on_record and not decoding.is_utf8(line):
                    reading.note_bad_line(NOT_UTF8)
            except RunawayError:
                raise
            except PluginError as error:
                reading.note_bad_line(error)
            if reading.is_full and self._state["id"]:
                self._flush(is_last=False)
        self._flush(is_last=True)

    def _feed_records(self, line: bytes) -> None:
        records, is_all = self._decoder.records(line)
        is_one = is_all and len(records) == 1 and type(records[0]) is dict
        if is_one and records[0].get("type") in self._ignored_types:
            return
        try:
            tables = [self._sandbox.to_lua(record) for record in records if type(record) is dict]
        except OverflowError:
            records, is_all = decoding.salvage(line.decode(errors="replace"))
            tables = [self._sandbox.to_lua(record) for record in records if type(record) is dict]
        for table in tables:
            if is_one or table["type"] not in self._ignored_types:
                self._feed(self._on_record, table, len(line))
        if not is_all or len(tables) < len(records):
            self._reading.note_bad_line("not a JSON record")
        elif self._decoder.had_to_salvage and not decoding.is_utf8(line):
            self._reading.note_bad_line(NOT_UTF8)

    def _feed(self, function: Any, argument: Any, size: int) -> None:
        if returned := self._sandbox.call(function, argument, self._state, size=size):
            so_far = self._session_so_far()
            first = returned[0] if isinstance(returned, tuple) else returned
            self._events += self._reading.events(so_far, first)

    def _session_so_far(self) -> SessionFields:
        """The fields that bear on each event. They seldom change, so are checked only then."""
        known = self._so_far
        with suppress(UnicodeDecodeError):
            if (self._state["project"], self._state["started_at"]) == (
                known.project,
                known.started_at,
            ):
                return known
        self._so_far = self._reading.session(self._state, ("project", "started_at"))
        return self._so_far

    def _plain_state(self) -> Any:
        """None if it cannot be kept, as with a cycle. The file is then read whole each time."""
        try:
            return self._sandbox.to_python(self._state)
        except RunawayError:
            raise
        except PluginError:
            return None

    def _flush(self, is_last: bool) -> None:
        reading, lines = self._reading, self._lines
        self._sandbox.allowance.renew(lines.offset)
        session = reading.session(self._state)
        reading.add(session, self._events)
        cursor = None
        # Messages of a session with no id yet are not stored, so they must be read again.
        if (session.id or not self._events) and (state := self._plain_state()) is not None:
            memory, salt = reading.normaliser.memory, os.urandom(8)
            progress = _Progress(lines.newlines, state, memory, reading.bad_lines, reading.problem)
            sealed = _encrypt(_INTACT + msgspec.msgpack.encode(progress), salt + lines.digest)
            cursor = msgspec.msgpack.encode(_Cursor(lines.offset, salt, sealed))
        self._events = []
        reading.flush(cursor, is_last=is_last)
