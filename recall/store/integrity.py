"""Looking for damage."""

from collections.abc import Callable

import apsw

from recall.store.connection import DAMAGE, value
from recall.store.database import Store


def history_damage(store: Store) -> str | None:
    return _damage(lambda: store.history)


def search_damage(store: Store) -> str | None:
    return _damage(lambda: store.search)


def _damage(database: Callable[[], apsw.Connection]) -> str | None:
    try:
        verdict = value(database(), "PRAGMA main.quick_check(1)")
    except DAMAGE as error:
        return str(error)
    return None if verdict == "ok" else " ".join(verdict.split())
