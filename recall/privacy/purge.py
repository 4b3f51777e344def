"""Forgetting for good: working out what would go, and then making it go."""

import json
from collections.abc import Callable
from typing import NamedTuple

from recall.errors import UsageError
from recall.filters import Filters
from recall.ingest.redaction import Redactor
from recall.privacy import safeguards
from recall.privacy.ignore import IgnoreRules
from recall.progress import Observer
from recall.records import Session
from recall.store import removal, scrubbing, sessions
from recall.store.database import Store
from recall.store.removal import Selection
from recall.store.scope import Scope


class Loss(NamedTuple):
    session: Session
    events: int
    is_whole: bool


class Plan(NamedTuple):
    losses: list[Loss]
    keepers: list[Session]  # other sessions that keep their copies of the same events
    selection: Selection | None  # None: nothing goes, and secrets are masked in place
    is_empty: bool


def plan_for(store: Store, filters: Filters, text: str | None) -> Plan:
    """Dates and text name single events. Without them, whole sessions go."""
    scope = Scope(store, filters)
    if text is None and not scope.narrows_events:
        return _plan(store, removal.whole_sessions(store, scope))
    return _plan(store, removal.events_in(store, scope, None if text is None else _matcher(text)))


def plan_for_ignored(store: Store) -> Plan:
    return _plan(store, removal.ignored(store, IgnoreRules()))


def plan_for_secrets(store: Store) -> Plan:
    counts = scrubbing.preview(store, Redactor())
    return Plan(_losses(store, counts, set()), [], None, not counts)


def carry_out(store: Store, plan: Plan, observer: Observer) -> bool:
    """Needs the index lock. Returns whether the last trace is gone from the disk too."""
    if plan.selection is None:
        scrubbing.scrub(store, Redactor())
    else:
        removal.remove(store, plan.selection)
    # Whatever else is made from `plan.losses` must be removed here, before the wipe.
    return safeguards.finish_wiping(store, observer)


def _plan(store: Store, selection: Selection) -> Plan:
    losses = _losses(store, removal.event_counts(store, selection), selection.sessions)
    keepers = sessions.by_rows(store, removal.keepers_of_copies(store, selection))
    return Plan(losses, list(keepers.values()), selection, not selection)


def _losses(store: Store, counts: dict[int, int], whole: set[int]) -> list[Loss]:
    found = sorted(sessions.by_rows(store, counts).values(), key=lambda session: -session.ended)
    return [Loss(session, counts[session.row], session.row in whole) for session in found]


def _matcher(text: str) -> Callable[[bytes], bool]:
    """Finds the text whatever its letter case and spacing, also where JSON has escaped it."""
    if not text.strip():
        raise UsageError("--text needs the words to forget.")
    spellings = {text, *(json.dumps(text, ensure_ascii=flag)[1:-1] for flag in (True, False))}
    wanted = [spelling.casefold().split() for spelling in spellings]

    def matches(stored: bytes) -> bool:
        folded = stored.decode(errors="replace").casefold()
        return any(
            all(word in folded for word in words) and " ".join(words) in " ".join(folded.split())
            for words in wanted
        )

    return matches
