"""What only the browser needs: unfinished queries, and sessions a window at a time."""

from collections.abc import Iterable

from recall.api.access import Facade
from recall.filters import Filters
from recall.ingest import freshness
from recall.records import Heading
from recall.results import Change, Event, Session
from recall.search import spelling
from recall.search.spelling import Terms
from recall.store.history import events, sessions
from recall.store.history.scope import Scope, recent_sessions


class Browsing(Facade):
    def catch_up(self) -> list[str]:
        """Wait until a child process has stored what is new. Returns what went wrong."""
        with self._access.opened() as store:
            if not freshness.is_current(store):
                freshness.refresh(store, in_child=True, is_patient=True)
        with self._access.reading() as after:
            if not (store.notices or self._access.has_sessions):
                self._access.explain_emptiness(after)
        self._access.hand_over()
        return store.notices + after.notices

    def counts(self) -> dict[str, tuple[int, int, int]]:
        with self._access.opened() as store:
            return sessions.counts_by_source(store)

    def projects(self) -> list[str]:
        """The most recently used first."""
        with self._access.opened() as store:
            recent = recent_sessions(store, Scope(store, Filters(conversations_only=True)), -1)
        return list(dict.fromkeys(filter(None, (s.repository or s.project for s in recent))))

    def complete(self, text: str, *, has_paused: bool = False) -> tuple[str, Terms]:
        """The query to run for what has been typed so far, and what to highlight."""
        with self._access.opened() as store:
            wide = spelling.widened(store, text)
            return spelling.settled(store, text) if has_paused else wide, Terms.of(store, wide)

    def headings(self, session: Session) -> list[Heading]:
        with self._access.opened() as store:
            stored = sessions.named(store, session.id)
            return events.headings(store, stored.row) if stored else []

    def events(self, headings: Iterable[Heading]) -> dict[int, Event]:
        """By row; without those purged since."""
        with self._access.opened() as store:
            found = events.by_rows(store, (heading.row for heading in headings))
            return {row: events.public(store, event) for row, event in found.items()}

    def changes(self, heading: Heading) -> list[Change]:
        from recall.recovery import diffs  # not needed for the first screen

        with self._access.opened() as store:
            return diffs.of_event(store, heading.row)

    def matches(self, terms: Terms, headings: list[Heading]) -> list[int]:
        """The positions of the events that match."""
        with self._access.opened() as store:
            rows = terms.events(store, {heading.row for heading in headings})
        return [index for index, heading in enumerate(headings) if heading.row in rows]
