"""Running a `kv` or `sqlite` reader over one unit of a database."""

from typing import Any

from recall.ingest.unit_reading import UnitReading


def read_key_value(reading: UnitReading, table: Any) -> None:
    job, sandbox = reading.job, reading.sandbox
    rows = reading.access.database.rows(job.reader.related or "", {"key": job.unit.key})
    # A header may be NULL, or may have gone since the keys were listed.
    if rows and rows[0][0].endswith(job.unit.key) and rows[0][1] is not None:
        related = [{"key": key, "value": value} for key, value in rows[1:] if value is not None]
        tables = map(sandbox.to_lua, (related, reading.file_fields()))
        returned = sandbox.call(table["session"], job.unit.key, rows[0][1], *tables, size=job.size)
        reading.take(returned, job.unit.key)
    reading.flush(None, is_last=True)


def read_relational(reading: UnitReading, table: Any) -> None:
    key, sandbox = reading.job.unit.key or None, reading.sandbox
    reading.access.database.check()
    reading.take(sandbox.call(table["session"], key, sandbox.to_lua(reading.file_fields())), key)
    reading.flush(None, is_last=True)
