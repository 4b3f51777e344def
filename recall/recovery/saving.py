"""Writing a recovered file to disk, with its secrets, and without losing what is there."""

import os
import stat
from itertools import count

from recall import atomic
from recall.caller import Caller
from recall.errors import RecallError
from recall.filters import Filters
from recall.recovery.files import Files, Recovered, redacted_lines
from recall.store.database import Store
from recall.store.history import file_records
from recall.store.history.file_records import Record

_Pair = tuple[str | None, str | None]


def with_secrets(store: Store, path: str, at: int | None, filters: Filters) -> Recovered:
    """The file replayed from the original transcripts, where they still exist. Never print it."""
    files = Files(store, filters)
    used: dict[int, list[Record]] = {}

    def noting(record: Record) -> _Pair:
        texts = files.stored_texts(record)
        if any(redacted_lines(text or "") for text in texts):
            used.setdefault(record.event, []).append(record)
        return texts

    recovered = Files(store, filters, noting).history(path).recover(at)
    originals = _originals(store, set(used)) if used else {}
    if not originals:
        return recovered

    def original(record: Record) -> _Pair:
        return originals.get((record.event, record.ordinal)) or files.stored_texts(record)

    restored = Files(store, filters, original).history(path).recover(at)
    # With only some transcripts left, an edit may no longer fit the text that it changed.
    return restored if restored.failed <= recovered.failed else recovered


def _originals(store: Store, event_rows: set[int]) -> dict[tuple[int, int], _Pair]:
    from recall.ingest.unstored import unredacted_events

    wanted: dict[int, dict[int, list[int]]] = {}
    for row, unit, digest in file_records.origins(store, event_rows):
        wanted.setdefault(unit, {}).setdefault(digest, []).append(row)
    return {
        (row, ordinal): (_decoded(change.old), _decoded(change.text))
        for unit, rows in wanted.items()
        for event in unredacted_events(store, unit)
        for row in rows.get(event.digest, ())
        for ordinal, change in enumerate(event.changes)
    }


def _decoded(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="replace")


def save(
    caller: Caller, recovered: Recovered, typed: str, *, force: bool, is_private: bool
) -> str | None:
    """Returns the path of the backup, if a file was replaced."""
    target = os.path.realpath(caller.absolute(typed))
    data = (recovered.content or "").encode()
    if typed.endswith("/") or (os.path.exists(target) and not os.path.isfile(target)):
        raise RecallError(f"{typed} is not a regular file. Give --output the name of one.")
    mask = os.umask(0)
    os.umask(mask)
    mode, backup = 0o600 if is_private else 0o666 & ~mask, None
    if os.path.exists(target):
        with open(target, "rb") as file:
            present, mode = file.read(), stat.S_IMODE(os.fstat(file.fileno()).st_mode)
        if present == data:
            return None
        if not (recovered.is_sure or force):
            listed = "".join(f"\n  {reason}" for reason in recovered.reasons)
            raise RecallError(
                f"{typed} is untouched, because the recovered text is approximate. "
                f"Choose another --output, or add --force.{listed}"
            )
        names = (f"{target}.bak{f'.{number}' if number else ''}" for number in count())
        backup = next(name for name in names if not os.path.lexists(name))
        atomic.write(backup, present, mode)
    atomic.write(target, data, mode)
    return backup
