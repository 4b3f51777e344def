"""What a front end does after it has answered."""

from recall import settings
from recall.background import watch_switch
from recall.store import sessions
from recall.store.database import Store


def hand_over(store: Store) -> None:
    """Leave vectors and the thorough check of the sources to the background process."""
    is_possible = settings.background_allowed() and store.writable
    if is_possible and (sessions.any_stored(store) or watch_switch.is_on()):
        from recall.background import client
        from recall.embedding import models

        client.wake(models.configured())
