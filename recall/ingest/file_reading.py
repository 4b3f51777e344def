"""Running a `file` reader over a whole document, or over those in a zip archive."""

import codecs
import os
from fnmatch import fnmatchcase
from typing import IO, Any

from recall.errors import PluginError
from recall.host import decoding
from recall.host.limits import RunawayError
from recall.ingest.unit_reading import UnitReading
from recall.sources.lines import NOT_UTF8, open_source

_MAX_TEXT_BYTES = 128 << 20
_MAX_JSON_BYTES = 1536 << 20  # Lua sees only one element at a time
_CHUNK = 8 << 20


def read(reading: UnitReading, table: Any) -> None:
    path, members = reading.job.unit.path, reading.job.reader.members
    if members and _is_archive(path):
        import zipfile

        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                name = os.path.basename(member.filename)
                if any(fnmatchcase(name, pattern) for pattern in members):
                    with archive.open(member) as file:
                        _read_document(reading, table, file, member.file_size)
    else:
        with open_source(path) as file:
            _read_document(reading, table, file, reading.job.size)
    reading.flush(None, is_last=True)


def _is_archive(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"PK\3\4"


def _read_document(reading: UnitReading, table: Any, file: IO[bytes], size: int) -> None:
    sandbox = reading.sandbox
    limit = _MAX_TEXT_BYTES if table["file"] else _MAX_JSON_BYTES
    content = bytearray()
    while max(size, len(content)) <= limit and (chunk := file.read(min(size + 1024, _CHUNK))):
        content += chunk
        sandbox.allowance.renew(len(content))
    if max(size, len(content)) > limit:
        raise PluginError(f"larger than the limit of {limit >> 20:,} MB for a document")
    if content.startswith(codecs.BOM_UTF8):
        del content[: len(codecs.BOM_UTF8)]
    decoding.refuse_wide_text(bytes(content[:8]))
    if not table["file"]:
        _feed_elements(reading, table["record"], content)
        return
    text = bytes(content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not decoding.is_utf8(text):
        reading.note_bad_line(NOT_UTF8)
        text = text.decode(errors="replace").encode()
    document = sandbox.to_lua({**reading.file_fields(), "text": text})
    reading.take(sandbox.call(table["file"], document, size=len(text)))


def _feed_elements(reading: UnitReading, function: Any, content: bytearray) -> None:
    sandbox = reading.sandbox
    fields = " ".join(reading.job.reader.fields)
    document = sandbox.to_lua(reading.file_fields())
    for number, element in enumerate(decoding.elements(content), 1):
        text = bytes(element).decode(errors="replace")
        try:
            if (record := sandbox.decode(text, fields or None)) is None:
                raise PluginError("not valid JSON")
            reading.take(sandbox.call(function, record, document, size=len(text)))
        except RunawayError:
            raise
        except PluginError as error:
            reading.note_bad_line(f"element {number}: {error}")
