"""Deriving ahead of time what `errors` and `symbols` would otherwise derive when asked."""

from recall.activity import failures, symbols
from recall.store import epochs
from recall.store.database import Store


def derive_some(store: Store) -> bool:
    """A short piece of that work. Returns whether it got on; call it again until it does not."""
    if not store.writable or not epochs.is_shared(store):
        return False
    kept = failures.derive_some(store, must=False)
    return bool(symbols.derive_some(store) if kept is None else kept)
