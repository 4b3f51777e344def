"""Looking for damage."""

from collections.abc import Callable

import apsw

from recall.store import blocks
from recall.store.connection import DAMAGE, value
from recall.store.database import Store


def history_damage(store: Store) -> str | None:
    def check() -> None:
        _check_pages(store.history)
        for block, packed in store.history.execute("SELECT id, data FROM blocks"):
            blocks.unpack(block, packed)

    return _damage(check)


def search_damage(store: Store) -> str | None:
    return _damage(lambda: _check_pages(store.search))


def _check_pages(db: apsw.Connection) -> None:
    verdict = value(db, "PRAGMA main.integrity_check(1)")
    if verdict != "ok":
        raise apsw.CorruptError(verdict)


def _damage(check: Callable[[], None]) -> str | None:
    try:
        check()
    # A damaged schema or full-text header shows as a plain SQL error.
    except (*DAMAGE, apsw.SQLError) as error:
        return " ".join(str(error).split())
    return None
