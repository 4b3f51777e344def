"""Forgetting for good: working out what would go, and then making it go."""

import json
from collections.abc import Callable
from typing import NamedTuple

from recall.errors import UsageError
from recall.filters import Filters
from recall.insights import forgetting
from recall.insights.forgetting import Forgetting
from recall.insights.library import Library
from recall.privacy.ignore import IgnoreRules
from recall.privacy.redaction import Redactor
from recall.recovery import purging
from recall.results import Session
from recall.store.database import Store
from recall.store.history import insights, sessions
from recall.store.history.scope import Scope
from recall.store.rewrite import delete, repair, scrub, wipe
from recall.store.rewrite.delete import Deletion


class Loss(NamedTuple):
    session: Session
    events: int
    is_whole: bool


class PurgePlan(NamedTuple):
    losses: list[Loss]
    keepers: list[str]  # the origins that keep what a purged fork had inherited
    selection: Deletion | None  # None: nothing goes, and secrets are masked in place
    is_empty: bool
    insights: Forgetting


def plan_for(store: Store, filters: Filters, text: str | None) -> PurgePlan:
    """Dates and text name single events. Without them, whole sessions go."""
    scope = Scope(store, filters)
    if text is None and not scope.narrows_events:
        return _plan(store, delete.whole_sessions(store, scope))
    matches = None if text is None else _matcher(text)
    selection = delete.events_in(store, scope, matches)
    # A date alone takes a page's evidence, but with `--kind insight` it names the page itself.
    names_pages = text is None and bool(filters.kinds or filters.sources or filters.session)
    return _plan(store, selection, matches, names_pages)


def plan_for_ignored(store: Store) -> PurgePlan:
    return _plan(store, delete.ignored(store, IgnoreRules(store.caller)))


def plan_for_marked(store: Store, selection: Deletion) -> PurgePlan:
    return _plan(store, selection)


def plan_for_secrets(store: Store) -> PurgePlan:
    counts = scrub.preview(store, Redactor(store.caller))
    masking = forgetting.after_masking(store, Redactor(store.caller))
    return PurgePlan(
        _losses(store, counts, set()), [], None, not (counts or masking.is_needed), masking
    )


def carry_out(store: Store, plan: PurgePlan) -> bool:
    """Returns whether the last trace is gone from the disk too."""
    forgetting.carry_out(store, plan.insights)
    if plan.selection is None:
        scrub.mask_secrets(store, Redactor(store.caller))
    else:
        purging.mark_gaps(store, plan.selection)
        delete.remove(store, plan.selection)
    Library(store).save()  # evidence names projects, whose paths may just have been masked
    for path in repair.kept_files(store.caller):
        store.notice(f"{path}, kept from a repair, may still hold it. Delete that file")
    return wipe.finish_or_notify(store)


def _plan(
    store: Store,
    selection: Deletion,
    matches: Callable[[bytes], bool] | None = None,
    names_pages: bool = False,
) -> PurgePlan:
    selection = delete.with_copies(store, selection)
    copies = set(insights.page_copies(store))
    named = copies & (selection.sessions | set(selection.events if names_pages else ()))
    pages = forgetting.after_purge(store, selection, named, matches)
    is_empty = not (selection or pages.is_needed)
    # The copies of pages go unmarked, since the pages that remain are read again.
    selection = selection._replace(
        sessions=selection.sessions - copies,
        events={row: events for row, events in selection.events.items() if row not in copies},
    )
    losses = _losses(store, delete.event_counts(store, selection), selection.sessions)
    keepers = sessions.by_rows(store, delete.keepers_of_copies(store, selection))
    return PurgePlan(losses, [keeper.id for keeper in keepers.values()], selection, is_empty, pages)


def _losses(store: Store, counts: dict[int, int], whole: set[int]) -> list[Loss]:
    found = sorted(sessions.by_rows(store, counts).values(), key=lambda session: -session.ended)
    return [
        Loss(sessions.public(store, session), counts[session.row], session.row in whole)
        for session in found
    ]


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
