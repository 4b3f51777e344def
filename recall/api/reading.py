"""`Recall`, and all that it reads. Each feature is imported on use, to keep start-up short."""

from __future__ import annotations  # evaluating these would cost each query

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Self, Unpack

from recall import results
from recall.agents import calling
from recall.api.access import Access, Confinement, Refresh, at_least
from recall.caller import Caller, Observer
from recall.errors import UsageError
from recall.filters import FilterOptions, Filters, ListOptions, Mode
from recall.results import Event, Hit, Page, Session
from recall.store.database import Store
from recall.store.history import sessions
from recall.store.history.scope import Scope, recent_sessions

if TYPE_CHECKING:
    from recall.api.admin import Admin
    from recall.api.browsing import Browsing
    from recall.api.insights import Insights
    from recall.api.sources import Sources

PathName = str | os.PathLike[str]


class Recall:
    """A history, as one caller sees it. It may be shared between threads."""

    def __init__(
        self,
        folder: PathName | None = None,
        *,
        caller: Caller | None = None,
        observer: Observer | None = None,
        refresh: Refresh = "each call",
        confined_to: str | Confinement | None = None,
    ) -> None:
        """`folder` is what RECALL_HOME would name. `confined_to` hides every other project."""
        if folder == "":
            raise UsageError("the store's folder is empty text. Name one, or leave it out.")
        caller = caller or Caller.of_process()
        self.caller = caller if folder is None else caller.with_store(os.fspath(folder))
        self._access = Access(self.caller, observer or Observer(), refresh, confined_to)

    def close(self) -> None:
        self._access.hand_over()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if failure is None:
            self.close()

    @property
    def has_sessions(self) -> bool:
        """Whether anything at all was stored at the time of the last call."""
        return self._access.has_sessions

    # Finding

    def search(
        self,
        query: str,
        *,
        mode: Mode = "hybrid",
        conversations_only: bool = False,
        every_hit: bool | None = None,
        **options: Unpack[ListOptions],
    ) -> Page[Hit]:
        """The best hit of each session; with the `session` filter, every hit."""
        from recall.search import find

        def hits(store: Store, filters: Filters, limit: int, offset: int) -> list[Hit]:
            if not filters.session:  # an agent must not just find the question that it was asked
                filters = filters._replace(live_context=calling.live_context(store))
            if self._access.refresh == "in child" and store.writable and self.has_sessions:
                from recall import background_client

                # A process that stays should share the model rather than load its own.
                background_client.ensure_running(self.caller)
            return find.search(
                store, filters._replace(conversations_only=conversations_only), limit, offset,
                text=query, mode=mode,
                every_hit=bool(filters.session) if every_hit is None else every_hit,
            )  # fmt: skip

        return self._access.page(hits, options, 10)

    def sessions(self, *, all: bool = False, **options: Unpack[ListOptions]) -> Page[Session]:
        """Newest first. `all` adds subagents, notes and commits."""

        def newest(store: Store, filters: Filters, limit: int, offset: int) -> list[Session]:
            scope = Scope(store, filters._replace(conversations_only=not all))
            return [sessions.public(store, s) for s in recent_sessions(store, scope, limit, offset)]

        return self._access.page(newest, options, 20)

    def session(self, id: str) -> Session:
        """The session that an id, the start of one, or `ID#N` names."""
        with self._access.reading() as store:
            return sessions.public(store, self._access.locate(store, id)[0])

    def last(self, **options: Unpack[FilterOptions]) -> Session:
        """The latest session worth carrying on from: by default, in the caller's project."""
        from recall.transcripts import handoff

        with self._access.filtered(options) as (store, filters):
            return sessions.public(
                store, handoff.latest(store, filters, calling.calling_sessions(store))
            )

    def calling_sessions(self) -> list[Session]:
        """The sessions of the agents that the caller runs in."""
        with self._access.reading() as store:
            return [sessions.public(store, session) for session in calling.calling_sessions(store)]

    def related(
        self, id: str | Session, **options: Unpack[ListOptions]
    ) -> Page[results.RelatedSession]:
        from recall.search import related

        def others(
            store: Store, filters: Filters, limit: int, offset: int
        ) -> list[results.RelatedSession]:
            stored, _ = self._access.locate(store, id)
            return related.find(store, filters, limit, offset, session=stored)

        return self._access.page(others, options, 10)

    # Reading a session

    def transcript(
        self,
        id: str | Session,
        *,
        context: int = 0,
        range: str | None = None,
        outline: bool = False,
        with_tools: bool = False,
        full: bool = False,
        max_chars: int | None = None,
        centred: bool = False,
        cut: Callable[[Event, bool], Event] | None = None,
        limit: int | None = None,
        offset: int = 0,
        **options: Unpack[FilterOptions],
    ) -> results.Transcript:
        """A session's messages, or with `ID#N` the turn of one event. See `selection.View`."""
        from recall.transcripts import selection

        at_least(0, context=context, offset=offset)
        at_least(
            1, limit=1 if limit is None else limit, max_chars=1 if max_chars is None else max_chars
        )
        ends = None if range is None else selection.parse_range(range)
        with self._access.filtered(options) as (store, filters):
            stored, focus = self._access.locate(store, id)
            view = selection.View(
                focus, context, ends, outline, with_tools, full, max_chars, centred, cut
            )
            return selection.read(store, stored, view, filters, limit, offset)

    def handoff(self, id: str | Session, *, max_chars: int | None = None) -> results.Handoff:
        """The session, cut down for another agent to carry on from."""
        from recall.transcripts import handoff

        budget = handoff.DEFAULT_BUDGET if max_chars is None else max_chars
        at_least(1, max_chars=budget)
        with self._access.reading() as store:
            return handoff.write(store, self._access.locate(store, id)[0], budget)

    # Activity, newest first

    def timeline(
        self, *, last: bool = False, **options: Unpack[ListOptions]
    ) -> Page[results.Activity]:
        from recall.activity import timeline

        return self._access.page(partial(timeline.entries, last=last), options, 100)

    def conversation(
        self, *, with_tools: bool = False, **options: Unpack[ListOptions]
    ) -> Page[Event]:
        from recall.activity import timeline

        find = partial(timeline.conversation, with_tools=with_tools)
        return self._access.page(find, options, 40)

    def typed(self, **options: Unpack[ListOptions]) -> Page[Event]:
        from recall.activity import timeline

        return self._access.page(timeline.typed, options, 50)

    def errors(self, *, all: bool = False, **options: Unpack[ListOptions]) -> Page[results.Failure]:
        from recall.activity import failures

        return self._access.page(partial(failures.find, with_tools=all), options, 20)

    def projects(
        self, *, with_recent: bool = False, **options: Unpack[ListOptions]
    ) -> Page[results.Project]:
        from recall.activity import projects

        find = partial(projects.find, with_recent=with_recent)
        return self._access.page(find, options, 100)

    def symbols(self, glob: str = "*", **options: Unpack[ListOptions]) -> Page[results.Symbol]:
        from recall.activity import symbols

        return self._access.page(partial(symbols.find, glob=glob), options, 30)

    # Files

    def diffs(
        self, path: PathName | None = None, **options: Unpack[ListOptions]
    ) -> Page[results.Change]:
        from recall.recovery import diffs

        return self._access.page(
            partial(diffs.changes, typed=None if path is None else os.fspath(path)), options, 20
        )

    def file_history(self, path: PathName, **options: Unpack[ListOptions]) -> Page[results.Version]:
        from recall.recovery import diffs

        return self._access.page(partial(diffs.versions, typed=os.fspath(path)), options, 30)

    def file(
        self,
        path: PathName,
        *,
        first_line: int = 1,
        last_line: int | None = None,
        **options: Unpack[FilterOptions],
    ) -> results.RecoveredFile:
        """The file as agents last saw it, or as it was at the time `until`."""
        from recall.recovery import files

        at_least(1, first_line=first_line)
        at_least(first_line, last_line=first_line if last_line is None else last_line)
        with self._access.filtered(options) as (store, filters):
            found = files.content_at(store, os.fspath(path), filters.until, filters)
        return found.public(self.caller, first_line, last_line)

    # For recall's own front ends. These are not published, and may change.

    @property
    def admin(self) -> Admin:
        from recall.api.admin import Admin

        return Admin(self._access)

    @property
    def sources(self) -> Sources:
        from recall.api.sources import Sources

        return Sources(self._access)

    @property
    def insights(self) -> Insights:
        from recall.api.insights import Insights

        return Insights(self._access)

    @property
    def browsing(self) -> Browsing:
        from recall.api.browsing import Browsing

        return Browsing(self._access)
