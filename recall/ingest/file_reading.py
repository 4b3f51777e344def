"""Running a `file` reader over a whole document."""

from typing import Any

from recall.errors import PluginError
from recall.ingest.unit_reading import UnitReading
from recall.sources.lines import open_source

_MAX_BYTES = 128 << 20


def read(reading: UnitReading, table: Any) -> None:
    with open_source(reading.job.unit.path) as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise PluginError(f"larger than the limit of {_MAX_BYTES >> 20} MB for a document")
    text = content.decode("utf-8-sig", errors="replace")
    document = reading.sandbox.to_lua({**reading.file_fields(), "text": text})
    returned = reading.sandbox.call(table["file"], document, size=len(content))
    if isinstance(returned, tuple):
        reading.emit(*returned[:2])
    reading.flush(None, is_last=True)
