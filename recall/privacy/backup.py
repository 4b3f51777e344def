"""Writing a backup, and merging one from this or another machine."""

import os
import tempfile
from contextlib import suppress

import apsw

from recall import locks
from recall.errors import RecallError
from recall.ingest import indexing
from recall.ingest.redaction import Redactor
from recall.insights import transfer
from recall.progress import Observer
from recall.store import backups, keyword_index, merging
from recall.store.connection import DAMAGE
from recall.store.database import Store


def export(store: Store, path: str, may_replace: bool) -> tuple[int, int]:
    """The file appears whole or not at all. Returns how many sessions and events it holds."""
    path = os.path.realpath(path)
    if path.startswith(tuple(map(os.path.realpath, (store.history_path, store.search_path)))):
        raise RecallError(f"{path} is part of the store itself. Name another file.")
    # An earlier backup may be the only copy of something.
    if os.path.lexists(path) and not (os.path.isfile(path) and may_replace):
        raise RecallError(f"{path} exists. Name a new file, or replace a file with --force.")
    try:
        descriptor, draft = tempfile.mkstemp(prefix=".recall-export-", dir=os.path.dirname(path))
    except OSError as error:
        raise RecallError(f"cannot write {path}: {error.strerror}.") from error
    try:
        counts = backups.write(store, draft, transfer.attachments())
        os.fsync(descriptor)
        os.replace(draft, path)
    except (apsw.FullError, apsw.IOError) as error:
        raise RecallError(f"cannot write {path} ({error}). Free some disk space.") from error
    finally:
        os.close(descriptor)
        with suppress(FileNotFoundError):
            os.remove(draft)
    return counts


def import_from(store: Store, path: str, observer: Observer) -> merging.Outcome:
    store.require_writable()
    if not os.path.isfile(path):
        raise RecallError(f"there is no file {path}.")
    redactor = Redactor()
    with backups.opened(path) as other, locks.hold("index"):
        # This machine's own history comes first: the backup must not overrule it.
        indexing.run(store, indexing.Request(), observer)
        try:
            insights = transfer.Arrival(backups.attachments(other))
            outcome = merging.merge(store, other, redactor, observer)
        except (*DAMAGE, apsw.SQLError) as error:
            raise RecallError(
                f"cannot import {path} ({error}), and nothing was changed. Try an earlier backup; "
                "`recall doctor` tells whether the damage is in this store."
            ) from error
        insights.merge(store, redactor)
        keyword_index.catch_up(store, observer)
    return outcome
