"""How one caller gets the store: opened, upgraded, fresh, locked, confined and paged."""

from __future__ import annotations  # evaluating these would cost each query

import os
import time
from _thread import allocate_lock
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Literal

import apsw

from recall import locks
from recall.caller import Caller, Observer
from recall.errors import BusyError, NotFoundError, UsageError, from_os_error
from recall.filters import FilterOptions, Filters, ListOptions, parse_filters
from recall.ingest import freshness
from recall.records import StoredSession
from recall.results import Item, Page, Session
from recall.store import connection, history_schema
from recall.store.database import Store
from recall.store.history import sessions
from recall.store.history.scope import one_project

# When new history is stored: before each call, or before the first one only. "in child" is once,
# for a process that must go on answering during a long index.
Refresh = Literal["each call", "once", "in child", "never"]

Find = Callable[[Store, Filters, int, int], list[Item]]  # the numbers: how many, and from where

_MOST_ITEMS = 1 << 40  # more than any store holds, and within SQLite's integers
_WAKE_SECONDS = 60
_last_wake: dict[str, float] = {}  # by store, for processes that answer many calls


class Confinement:
    """The one project that a caller may see. A name keeps the meaning that it first had."""

    def __init__(self, project: str) -> None:
        self.project = project

    def apply(self, store: Store, *, is_indexing: bool) -> None:
        path, store.confined_to = one_project(store, self.project)
        if path and path != self.project and is_indexing:
            raise BusyError(
                f"until all history is indexed, --repo {self.project} may fit another project too. "
                "Ask again soon, or start the server with the project's path."
            )
        self.project = path or self.project


class Access:
    def __init__(
        self,
        caller: Caller,
        observer: Observer,
        refresh: Refresh,
        confined_to: str | Confinement | None,
    ) -> None:
        self.caller = caller
        self.observer = observer
        self.refresh = refresh
        self._only = Confinement(confined_to) if isinstance(confined_to, str) else confined_to
        self.has_sessions = False  # as of the last call
        self._is_fresh = refresh == "never"
        self._one_thread = allocate_lock()  # the others wait, rather than answer without the news
        self._may_have_work = self._has_written = False

    @contextmanager
    def opened(self) -> Iterator[Store]:
        """The store as it is. Opened for each call, since search.db may be replaced at any time."""
        with self.explained(), closing(Store(self.caller, self.observer)) as store:
            _upgrade(store)
            yield store

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the failures of SQLite and the system into recall's."""
        try:
            yield
        except apsw.Error as error:
            raise connection.explain(error, self.caller.data_path()) from error
        except BrokenPipeError:
            raise  # the observer's, and no failure
        except OSError as error:
            raise from_os_error(error) from error

    @contextmanager
    def reading(self) -> Iterator[Store]:
        """The store, with what is new in it."""
        with self.opened() as store:
            is_due, self._is_fresh = not self._is_fresh, self.refresh != "each call"
            if is_due:
                self._store_what_is_new(store)
            self._take_stock(store)
            if self._only:
                self._only.apply(store, is_indexing=store.writable and bool(store.notices))
            if is_due and not (self.has_sessions or store.notices):
                self.explain_emptiness(store)
            if is_due and os.path.isdir(self.caller.config_path("plugins")):
                _name_broken_plugins(store)
            yield store
        if self.refresh == "each call":  # such a caller may never close
            self.hand_over()

    def _store_what_is_new(self, store: Store) -> None:
        in_child = self.refresh == "in child"
        with nullcontext() if in_child else self._one_thread:
            if not freshness.is_current(store):
                before = store.history.get_meta("revision")
                freshness.refresh(store, in_child=in_child)
                self._has_written |= store.history.get_meta("revision") != before

    @contextmanager
    def writing(self, wait: float = locks.FOREVER) -> Iterator[Store]:
        """The store, which nobody else changes meanwhile."""
        with self.opened() as store, store.writing(wait):
            yield store
            self._has_written, self._is_fresh = True, self.refresh != "each call"
            self._take_stock(store)

    def _take_stock(self, store: Store) -> None:
        self.has_sessions = sessions.any_stored(store)
        self._may_have_work = store.writable

    def explain_emptiness(self, store: Store) -> None:
        if self.refresh == "in child":  # an agent has no use for the places
            return store.notice("no history was found on this machine. `recall doctor` says more")
        from recall.ingest.indexer import installed_plugins
        from recall.sources.overview import nothing_found

        return store.notice(nothing_found(store, installed_plugins(store)))

    def hand_over(self) -> None:
        """Leave vectors and the thorough check of the sources to the background process."""
        caller, now = self.caller, time.monotonic()
        since_woken = now - _last_wake.get(caller.data_path(), -_WAKE_SECONDS)
        is_due = self._has_written or since_woken >= _WAKE_SECONDS
        if is_due and self._may_have_work and caller.allows_background:
            from recall import background_client
            from recall.embedding import models

            if self.has_sessions or background_client.is_watching_on(caller):
                _last_wake[caller.data_path()], self._has_written = now, False
                background_client.wake(caller, models.configured(caller).name)

    def page(self, find: Find[Item], options: ListOptions, default_limit: int) -> Page[Item]:
        limit, offset = options.pop("limit", default_limit), options.pop("offset", 0)
        at_least(1, limit=limit)
        at_least(0, offset=offset)
        with self.filtered(options) as (store, filters):
            found = find(store, filters, min(limit, _MOST_ITEMS) + 1, min(offset, _MOST_ITEMS))
        return Page(found[:limit], len(found) > limit, store.notices)

    @contextmanager
    def filtered(self, options: FilterOptions) -> Iterator[tuple[Store, Filters]]:
        """As `reading`, with the filters checked and confined."""
        filters = parse_filters(self.caller, options)
        with self.reading() as store:
            only = self._only.project if self._only else None
            if only and filters.project and not _is_a_project(store, filters.project):
                raise NotFoundError(f"this server sees only {only}. Leave out `repo`.")
            yield store, filters._replace(project=filters.project or only)

    def locate(self, store: Store, name: str | Session) -> tuple[StoredSession, int | None]:
        """The session and event number in `ID` or `ID#N`."""
        return sessions.parse_reference(store, name.id if isinstance(name, Session) else name)


class Facade:
    """A group of `Recall`'s methods."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._caller = access.caller


def at_least(lowest: int, **numbers: object) -> None:
    for name, number in numbers.items():
        if not isinstance(number, int) or number < lowest:
            raise UsageError(f"{name} must be a whole number, at least {lowest}.")


def _is_a_project(store: Store, typed: str) -> bool:
    with suppress(UsageError):
        return bool(one_project(store, typed)[1])
    return False


def _name_broken_plugins(store: Store) -> None:
    from recall.sources import catalog

    if names := catalog.failing(store):
        store.notice(
            f"history may be missing: the plugin {', '.join(names)} fails. `recall doctor` says why"
        )


def _upgrade(store: Store) -> None:
    if history_schema.stored_version(store.history, store.history_path) < history_schema.VERSION:
        store.require_writable("needs an upgrade but is")
        history_schema.migrate(store.history)
    if store.writable:
        store.history.enable_wal()  # a repair may leave it off
        store.history.prepare_for_writing()
    if history_schema.redaction_of(store.history) < history_schema.REDACTION_VERSION:
        store.require_writable("needs an upgrade but is")
        from recall.insights import forgetting
        from recall.privacy.redaction import Redactor
        from recall.store.rewrite import scrub

        forgetting.adopt_built_in_rules(store)
        scrub.adopt_built_in_rules(store, Redactor())
