"""Bringing the store up to date while the browser is in use."""

from recall import locks
from recall.background import upkeep
from recall.errors import BusyError
from recall.store import sessions
from recall.store.database import Store
from recall.tui.listing import Notices


def catch_up() -> str:
    """Waits until another process has stored what is new. Returns what went wrong, if anything."""
    from recall.background.catching_up import Refresher
    from recall.sources.overview import nothing_found

    refresher = Refresher()
    while True:
        notices, was_indexing = Notices(), _is_indexing()
        refresher.refresh(notices)
        if not notices.heard or not (was_indexing or _is_indexing()):
            break
    with Store() as store:
        upkeep.hand_over(store)
        if not notices.heard and not sessions.any_stored(store):
            return nothing_found(store)
    return "; ".join(notices.heard)


def _is_indexing() -> bool:
    try:
        with locks.hold("index", 0):
            return False
    except BusyError:
        return True
    except OSError:  # a read-only store
        return False


def stored() -> tuple[int, int]:
    """The numbers of sessions and of events."""
    with Store() as store:
        counts = sessions.counts_by_source(store).values()
    return sum(count[0] for count in counts), sum(count[1] for count in counts)
