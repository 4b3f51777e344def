"""What a front end does after it has answered."""

from recall import settings
from recall.store import sessions
from recall.store.database import Store


def hand_over(store: Store) -> None:
    """Leave vectors and the thorough check of the sources to the background process."""
    if settings.background_allowed() and store.writable and sessions.any_stored(store):
        from recall.background import client
        from recall.embedding import models

        client.wake(models.configured())
