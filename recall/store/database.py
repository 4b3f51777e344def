"""The open store: history.db, and search.db beside it."""

import os
from types import TracebackType
from typing import Self

import apsw

from recall.errors import RecallError
from recall.paths import data_path, open_private
from recall.store import connection, history_schema, search_schema
from recall.store.blocks import BlockReader


class Store:
    """For one thread and one piece of work: opening takes about a millisecond."""

    def __init__(self) -> None:
        self._search: apsw.Connection | None = None
        self.history_path = data_path("history.db")
        self.search_path = data_path("search.db")
        try:
            self._open_history()
            self.blocks = BlockReader(self.history)
            self._bring_up_to_date()
        except apsw.Error as error:
            raise connection.explain(error) from error

    def _open_history(self) -> None:
        try:
            connection.create_private(self.history_path)
            # Asked by trying, since an agent's sandbox refuses what the permissions allow.
            os.close(open_private(data_path("index.lock"), os.O_RDWR | os.O_CREAT))
            self.writable = os.access(data_path(), os.W_OK) and os.access(
                self.history_path, os.W_OK
            )
        except OSError:
            self.writable = False
        if not os.path.exists(self.history_path):
            raise RecallError(
                f"cannot create the store in {data_path()}. "
                "Make that folder writable, or set RECALL_HOME to another."
            )
        self.history = connection.connect(self.history_path, self.writable)

    def _bring_up_to_date(self) -> None:
        """Nothing reads an older format, or text that newer redaction rules have not seen."""
        if history_schema.version_of(self.history, self.history_path) < history_schema.VERSION:
            self.require_writable("needs an upgrade but is")
            history_schema.migrate(self.history)
        if self.writable:
            connection.prepare_for_writing(self.history)
        if connection.get_meta(self.history, "redaction") < history_schema.REDACTION_VERSION:
            self.require_writable("needs an upgrade but is")
            from recall.insights import forgetting
            from recall.store import scrubbing

            forgetting.adopt_built_in_rules(self)
            scrubbing.adopt_built_in_rules(self)

    def require_writable(self, state: str = "is") -> None:
        if not self.writable:
            raise RecallError(
                f"the store in {data_path()} {state} read-only here. "
                "Run recall where it can be written."
            )

    @property
    def search(self) -> apsw.Connection:
        """search.db, with history.db attached for reading."""
        if self._search is None:
            self._search = search_schema.open_search(
                self.search_path, self.history_path, self.writable
            )
        return self._search

    def discard_search(self) -> None:
        """Delete search.db. It comes back from history.db on next use."""
        self._close_search()
        search_schema.delete_files(self.search_path)

    def _close_search(self) -> None:
        if self._search is not None:
            self._search.close()
            self._search = None

    def close(self) -> None:
        self._close_search()
        self.history.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
        if isinstance(error, apsw.Error):
            raise connection.explain(error) from error
