"""Writing a backup, and merging one from this or another machine."""

import os
from collections.abc import Callable

import apsw

from recall import atomic
from recall.errors import RecallError
from recall.ingest import indexer
from recall.insights import library
from recall.maintenance import purge
from recall.privacy.redaction import Redactor
from recall.store.connection import DAMAGE, Database
from recall.store.database import Store
from recall.store.history import sessions
from recall.store.index import build
from recall.store.rewrite import backups, marks
from recall.text import plural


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
            counts = backups.write(store, draft, library.attachments(store.caller))
            if os.path.exists(path) and os.path.getsize(path):
                _require_no_loss(store, path, is_empty=not counts[1])
            return counts
    except OSError as error:
        raise RecallError(f"cannot write {path}: {error.strerror}.") from error
    except (apsw.FullError, apsw.IOError) as error:
        raise RecallError(f"cannot write {path} ({error}). Free some disk space.") from error


def _require_no_loss(store: Store, path: str, is_empty: bool) -> None:
    try:
        with backups.opened(store.caller, path) as (old, _):
            if lacking := marks.events_only_in(old, store.history):
                raise RecallError(
                    f"{path} holds {plural(lacking, 'event')} that this store lacks, and is "
                    "untouched. `recall import --from` it first, delete it, or name another file."
                )
            has_content = marks.has_events(old)
    except backups.NotABackupError:
        has_content = True
    if is_empty and has_content:
        raise RecallError(
            f"this store is empty, so {path} is untouched. Delete it, or name another file."
        )


def import_from(
    store: Store, path: str, confirm: Callable[[purge.PurgePlan], bool]
) -> backups.ImportOutcome:
    if not os.path.isfile(path):
        raise RecallError(f"there is no file {path}.")
    redactor = Redactor(store.caller)
    with backups.opened(store.caller, path) as (other, salvaged):
        try:
            is_own = backups.is_from_here(store.caller, other)
            their_marks = marks.all_in(other)
            attached = backups.attachments(other)
            library.Arrival(store, attached)  # a format too new stops the import whole
        except (*DAMAGE, apsw.SQLError) as error:
            raise RecallError(
                f"cannot import {path} ({error}), and nothing was changed. Try an earlier backup."
            ) from error
        if salvaged:
            store.notice(f"that file is damaged; {plural(salvaged.saved, 'event')} could be read")
            if not salvaged.has_all_marks:
                store.notice("its marks of any purges are damaged: import your latest backup too")
        # A restore comes before this machine's files, so that its numbers and purges hold. Another
        # machine's backup comes after them, and must not overrule them.
        is_restore = is_own or (is_own is None and not sessions.any_stored(store))
        if is_restore:
            backups.adopt_sources(store, other)
        else:
            indexer.run(store, indexer.IndexRequest())
        outcome = backups.merge(store, other, redactor)
        _adopt_purges(store, other, their_marks, None if is_restore else confirm)
    indexer.run(store, indexer.IndexRequest())
    library.Arrival(store, attached).merge(store, redactor)  # the purge may have changed pages
    build.catch_up(store)
    return outcome._replace(lost=salvaged.lost if salvaged else 0)


def _adopt_purges(
    store: Store,
    other: Database,
    theirs: set[int],
    confirm: Callable[[purge.PurgePlan], bool] | None,
) -> None:
    """What was purged there stays out here too. Without `confirm`, what is stored goes unasked."""
    marked, in_use = marks.stored_under(store.history, theirs, other)
    if marked:
        plan = purge.plan_for_marked(store, marked)
        if confirm is None or confirm(plan):
            purge.carry_out(store, plan)
            events = plural(sum(loss.events for loss in plan.losses), "event")
            store.notice(f"removed {events} that had been purged there")
            in_use = set()
    marks.add(store.history, theirs - in_use)
