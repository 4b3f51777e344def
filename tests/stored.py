"""Looking at the store without running recall, which would itself pick up what is new."""

from recall.store import sessions
from recall.store.database import Store


def stored_events():
    with Store() as store:
        return sum(events for _, events, _ in sessions.counts_by_source(store).values())
