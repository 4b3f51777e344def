"""The open store: history.db, and search.db beside it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import apsw

from recall import locks
from recall.caller import Caller, Observer
from recall.errors import StoreError
from recall.paths import open_private
from recall.results import Session
from recall.store import connection, history_schema, search_schema
from recall.store.blocks import BlockReader
from recall.store.connection import Database


class Store:
    """For one thread and one piece of work. Only `Recall` opens it, which takes a millisecond."""

    def __init__(self, caller: Caller, observer: Observer, history: Database | None = None) -> None:
        self.caller = caller
        self.observer = observer
        self.notices: list[str] = []
        self.is_writing = False  # it holds the index lock
        self.confined_to: list[int] | None = None  # the only sessions that may be read
        self.public_sessions: dict[int, Session] = {}
        self._search: Database | None = None
        self.history_path = caller.data_path("history.db")
        self.search_path = caller.data_path("search.db")
        self.writable = False
        self.history = history or self._open_history()
        self.blocks = BlockReader(self.history)

    def _open_history(self) -> Database:
        try:
            if not os.path.lexists(self.history_path):
                self._create_history()
            # Asked by trying, since an agent's sandbox refuses what the permissions allow.
            os.close(open_private(self.caller.data_path("index.lock"), os.O_RDWR | os.O_CREAT))
            self.writable = os.access(self.caller.data_path(), os.W_OK) and os.access(
                self.history_path, os.W_OK
            )
        except OSError:
            self.writable = False
        if not os.path.exists(self.history_path):
            raise StoreError(
                f"cannot create the store in {self.caller.data_path()}. "
                "Make that folder writable, or set RECALL_HOME to another."
            )
        connection.require_content(self.history_path)
        return connection.connect(self.history_path, self.writable)

    def _create_history(self) -> None:
        os.makedirs(self.caller.data_path(), 0o700, exist_ok=True)
        with locks.hold(self.caller, "layout"):
            if not os.path.lexists(self.history_path):
                with connection.created(self.history_path) as db:
                    history_schema.migrate(db)

    def notice(self, message: str) -> None:
        self.notices.append(message)
        self.observer.notice(message)

    @contextmanager
    def writing(self, wait: float = locks.FOREVER) -> Iterator[None]:
        """Hold the index lock, which all that adds to or alters stored history needs."""
        self.require_writable()
        with locks.hold(self.caller, "index", wait):
            self.is_writing = True
            try:
                yield
            finally:
                self.is_writing = False
                self._update_spare()

    def _update_spare(self) -> None:
        from recall.store import choices

        # The work itself is done, and the next writer tries again.
        with suppress(apsw.Error, OSError, ValueError, TypeError):
            choices.update_spare(self.caller, self.history, self.history_path)

    @property
    def epoch(self) -> str:
        """Changes whenever stored text is removed or altered."""
        return str(self.history.get_meta("epoch"))

    def is_index_in_epoch(self, begun_in: str | None = None) -> bool:
        """Whether search.db is of the present epoch, and so is work that was `begun_in` one."""
        epoch = self.epoch
        return self.search.get_meta("epoch") == epoch and begun_in in (None, epoch)

    def require_writable(self, state: str = "is") -> None:
        if not self.writable:
            raise StoreError(
                f"the store in {self.caller.data_path()} {state} read-only here. "
                "Run recall where it can be written."
            )

    @property
    def search(self) -> Database:
        """search.db, with history.db attached for reading."""
        if self._search is None:
            self._search = search_schema.open_search(
                self.caller, self.search_path, self.history_path, self.writable
            )
        return self._search

    def discard_search(self) -> None:
        """Delete search.db. It comes back from history.db on next use."""
        self.close_search()
        connection.delete_files(self.search_path)

    def close_search(self) -> None:
        if self._search is not None:
            self._search.close()
            self._search = None

    def close(self) -> None:
        self.close_search()
        self.history.close()
