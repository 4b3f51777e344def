"""Writing a backup, and merging one from this or another machine."""

import os

import apsw

from recall import atomic
from recall.errors import RecallError
from recall.ingest import indexer
from recall.insights import library
from recall.privacy.redaction import Redactor
from recall.store.connection import DAMAGE
from recall.store.database import Store
from recall.store.index import build
from recall.store.rewrite import backups


def export(store: Store, path: str, may_replace: bool) -> tuple[int, int]:
    """The file appears whole or not at all. Returns how many sessions and events it holds."""
    path = os.path.realpath(path)
    if path.startswith(tuple(map(os.path.realpath, (store.history_path, store.search_path)))):
        raise RecallError(f"{path} is part of the store itself. Name another file.")
    # An earlier backup may be the only copy of something.
    if os.path.lexists(path) and not (os.path.isfile(path) and may_replace):
        raise RecallError(f"{path} exists. Name a new file, or replace a file with --force.")
    try:
        with atomic.replacing(path) as draft:
            return backups.write(store, draft, library.attachments(store.caller))
    except OSError as error:
        raise RecallError(f"cannot write {path}: {error.strerror}.") from error
    except (apsw.FullError, apsw.IOError) as error:
        raise RecallError(f"cannot write {path} ({error}). Free some disk space.") from error


def import_from(store: Store, path: str) -> backups.ImportOutcome:
    if not os.path.isfile(path):
        raise RecallError(f"there is no file {path}.")
    redactor = Redactor(store.caller)
    with backups.opened(path) as other:
        # This machine's own history comes first: the backup must not overrule it.
        indexer.run(store, indexer.IndexRequest())
        try:
            insights = library.Arrival(store, backups.attachments(other))
            outcome = backups.merge(store, other, redactor)
        except (*DAMAGE, apsw.SQLError) as error:
            raise RecallError(
                f"cannot import {path} ({error}), and nothing was changed. Try an earlier backup; "
                "`recall doctor` tells whether the damage is in this store."
            ) from error
        insights.merge(store, redactor)
        build.catch_up(store)
    return outcome
