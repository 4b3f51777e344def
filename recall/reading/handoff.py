"""A session cut to a budget, for another agent to carry on from."""

from recall.errors import RecallError
from recall.filters import Filters
from recall.reading import transcript
from recall.records import Event, Session
from recall.store import sessions
from recall.store.database import Store
from recall.store.scope import Scope

DEFAULT_BUDGET = 20_000


def latest_session(store: Store, filters: Filters) -> Session:
    found = sessions.recent(store, Scope(store, filters), limit=1)
    if not found:
        raise RecallError("no session matches. `recall sessions` lists what is stored.")
    return found[0]


def closing_messages(store: Store, session: Session, budget: int) -> list[Event]:
    """The first message, and as many of the last as fit."""
    selection = transcript.select(store, session, transcript.View(range=(0, None)), Filters())
    messages = [e._replace(text=e.text[: budget // 4]) for e in transcript.read(store, selection)]
    kept: list[Event] = []
    for event in messages[:1] + messages[:0:-1]:
        budget -= len(transcript.render(event)) + 1
        if budget < 0:
            break
        kept.append(event)
    return kept[:1] + kept[:0:-1]
