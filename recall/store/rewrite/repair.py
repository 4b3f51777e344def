"""Putting what can be salvaged in the place of a damaged history.db."""

import os
from contextlib import closing, suppress

import apsw
import xxhash

from recall import locks
from recall.caller import Caller
from recall.paths import open_private
from recall.store import choices, connection, pages
from recall.store.rewrite import damage, salvage

_KEPT = "damaged-"


def repair(caller: Caller) -> salvage.Salvaged | None:
    """All or nothing. None if another process has got there first."""
    path = caller.data_path("history.db")
    with locks.hold(caller, "index"):
        if not damage.in_store(path):
            return None
        kept = _keep(caller, path)
        # In place and in one transaction: other processes may have the file open, and would go on
        # using one that was renamed.
        with (
            salvage.salvaged(caller, kept) as (sound, outcome),
            closing(connection.connect(path, writable=True)) as db,
        ):
            db.config(apsw.SQLITE_DBCONFIG_RESET_DATABASE, 1)  # whatever its header says
            with db.backup("main", sound, "main") as backup:
                backup.step()
    return outcome


def kept_files(caller: Caller) -> list[str]:
    names = sorted(os.listdir(caller.data_path())) if os.path.isdir(caller.data_path()) else []
    return [caller.data_path(n) for n in names if n.startswith(_KEPT) and n.endswith(".db")]


def _keep(caller: Caller, path: str) -> str:
    """A copy, named after its content so that attempts that fail leave only one."""
    digest = xxhash.xxh32()
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError), open(path + suffix, "rb") as file:
            for page in pages.contents(file):
                digest.update(page)
    kept = caller.data_path(f"{_KEPT}{digest.hexdigest()}.db")
    # The log first, since a process that ends moves it into the main file.
    for suffix in ("-wal", choices.SUFFIX, ""):
        with suppress(FileNotFoundError):
            _copy(path + suffix, kept + suffix)
    return kept


def _copy(path: str, to: str) -> None:
    draft = f"{to}.part"  # always the same, so that the next attempt takes what a kill left
    try:
        with open(path, "rb") as file, open(draft, "wb", opener=open_private) as copy:
            copy.writelines(pages.contents(file))
            copy.flush()
            os.fsync(copy.fileno())
        os.replace(draft, to)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
