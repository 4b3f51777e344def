"""Whether what was derived from history.db still holds. A purge or scrub starts a new epoch."""

from recall.store.connection import get_meta
from recall.store.database import Store


def of_history(store: Store) -> str:
    return str(get_meta(store.history, "epoch"))


def is_shared(store: Store) -> bool:
    """Whether search.db was derived in history.db's present epoch."""
    return bool(get_meta(store.search, "epoch") == of_history(store))


def still_holds(store: Store, epoch: str) -> bool:
    """Whether work begun in this epoch may be kept in search.db."""
    return bool(get_meta(store.search, "epoch") == epoch == of_history(store))
