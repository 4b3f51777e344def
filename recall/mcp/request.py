"""One tool call: who asks, what they may see, and how they ask for more."""

import json
from typing import Any, NamedTuple

from recall.errors import RecallError
from recall.filters import Filters, parse_filters
from recall.progress import Observer
from recall.reading import transcript
from recall.records import Session
from recall.store.database import Store
from recall.store.scope import Scope

BUDGET = 10_000  # characters of history in one reply


class Answer(NamedTuple):
    history: str  # is marked as a quotation
    remark: str = ""  # recall's own words


def call_text(tool: str, **arguments: Any) -> str:
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}"


class Request(Observer):
    def __init__(self, tool: str, confined_to: str | None) -> None:
        self.tool = tool
        self.arguments: dict[str, Any] = {}
        self.callers: list[Session] = []
        self.notices: list[str] = []
        self.confined_to = confined_to

    def notice(self, message: str) -> None:
        self.notices.append(message)

    def more(self, **changed: Any) -> str:
        """This call again, with some arguments changed."""
        return f"More: {call_text(self.tool, **self.arguments | changed)}"

    def filters(self, store: Store, repo: str | None = None, **typed: str | None) -> Filters:
        if repo and self.confined_to:
            wanted = _sessions_of(store, repo)
            if not (wanted and wanted <= _sessions_of(store, self.confined_to)):
                raise RecallError(f"this server sees only {self.confined_to}. Leave out `repo`.")
        return parse_filters(project=repo or self.confined_to, **typed)

    def reference(self, store: Store, typed: str) -> tuple[Session, int | None]:
        """The session and event number in `ID` or `ID#N`."""
        if not self.confined_to:
            return transcript.parse_reference(store, typed)
        # The usual error would list the titles of other projects' sessions.
        try:
            session, number = transcript.parse_reference(store, typed)
            if session.row in _sessions_of(store, self.confined_to):
                return session, number
        except RecallError:
            pass
        raise RecallError(f"{typed!r} is not the id of one session in {self.confined_to}.")


def _sessions_of(store: Store, project: str) -> set[int]:
    return set(Scope(store, Filters(project=project)).session_rows or ())
