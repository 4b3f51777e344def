"""Writing a recovered file to disk, with its secrets, and without losing what is there."""

import os
import re
import stat
from itertools import count

from recall import atomic
from recall.caller import Caller
from recall.errors import RecallError
from recall.filters import Filters
from recall.paths import is_within
from recall.recovery.files import Files, Recovered, redacted_lines
from recall.recovery.locating import Projects
from recall.store.database import Store
from recall.store.history import file_records
from recall.store.history.file_records import Record

_Pair = tuple[str | None, str | None]


def with_secrets(
    store: Store, path: str, at: int | None, filters: Filters, aliases: tuple[str, ...] = ()
) -> Recovered:
    """The file replayed from the original transcripts, where they still exist. Never print it."""
    files = Files(store, filters)
    used: dict[int, list[Record]] = {}

    def noting(record: Record) -> _Pair:
        texts = files.stored_texts(record)
        if any(redacted_lines(text or "") for text in texts):
            used.setdefault(record.event, []).append(record)
        return texts

    recovered = Files(store, filters, noting).history(path, aliases).recover(at)
    originals = _originals(store, set(used)) if used else {}
    if not originals:
        return recovered

    def original(record: Record) -> _Pair:
        return originals.get((record.event, record.ordinal)) or files.stored_texts(record)

    restored = Files(store, filters, original).history(path, aliases).recover(at)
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
    store: Store, recovered: Recovered, typed: str, *, force: bool, is_private: bool
) -> str | None:
    """Returns the path of the backup, if a file was replaced."""
    named = store.caller.absolute(typed)
    target = os.path.realpath(named)
    is_stream = re.match(r"/dev/(?:std|fd/)|/proc/", named)
    if typed.endswith("/") or is_stream or (os.path.exists(named) and not os.path.isfile(named)):
        raise RecallError(f"{typed} is not a regular file. Give --output the name of one.")
    if _is_in_store(store.caller, target):
        raise RecallError(f"{typed} is in recall's own store. Choose another --output.")
    data = (recovered.content or "").encode()
    mask = os.umask(0)
    os.umask(mask)
    mode, backup = 0o600 if is_private else 0o666 & ~mask, None
    if os.path.exists(target):
        with open(target, "rb") as file:
            present, mode = file.read(), stat.S_IMODE(os.fstat(file.fileno()).st_mode)
        if present == data:
            return None
        if not force and (objection := _objection(store, recovered, target, mode)):
            listed = "".join(f"\n  {reason}" for reason in recovered.reasons)
            raise RecallError(
                f"{typed} is untouched, because {objection}. "
                f"Choose another --output, or add --force.{listed}"
            )
        names = (f"{target}.bak{f'.{number}' if number else ''}" for number in count())
        backup = next(name for name in names if not os.path.lexists(name))
        _write(backup, present, mode)
    _write(target, data, mode)
    return backup


def _is_in_store(caller: Caller, target: str) -> bool:
    folder = os.path.realpath(caller.data_path())
    databases = [os.path.realpath(caller.data_path(name)) for name in ("history.db", "search.db")]
    # With RECALL_HOME, the user's own files lie in the same folder.
    is_shared = caller.data_path() == caller.config_path()
    return target.startswith(tuple(databases)) or (is_within(target, folder) and not is_shared)


def _objection(store: Store, recovered: Recovered, target: str, mode: int) -> str | None:
    projects = Projects(store)
    owner = projects.of(target)
    # A file in no project is a scratch copy, unless it has the very same name.
    is_namesake = os.path.basename(target) == os.path.basename(recovered.path)
    if (owner or is_namesake) and owner != projects.of(recovered.path):
        return f"the recovered text is another project's: {recovered.path}"
    if not mode & stat.S_IWUSR:
        return "it is read-only"
    return None if recovered.is_sure else "the recovered text is approximate"


def _write(path: str, data: bytes, mode: int) -> None:
    try:
        atomic.write(path, data, mode)
    except OSError as error:  # which names the temporary file
        raise RecallError(
            f"cannot write {path}: {error.strerror}. Choose another --output."
        ) from error
