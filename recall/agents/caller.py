"""Which stored session is calling recall, where its agent says so."""

import os
from typing import Any

from recall.filters import Filters
from recall.records import Session
from recall.store import events, sessions
from recall.store.database import Store
from recall.store.scope import Scope

_VARIABLES = {"CLAUDE_CODE_SESSION_ID": "claude", "CODEX_THREAD_ID": "codex", "PI_SESSION_ID": "pi"}


def of_command(store: Store) -> list[Session]:
    """Several when one agent has started another."""
    return [
        session
        for variable, source in _VARIABLES.items()
        for session in _stored(store, source, os.environ.get(variable))
    ]


def of_server(store: Store, meta: dict[str, Any], started: int) -> list[Session]:
    """For an MCP call with this `_meta`, to a server started at that time."""
    return _stored(store, "codex", meta.get("threadId")) or [
        _after_clearing(store, session, started) for session in of_command(store)
    ]


def live_context(store: Store, callers: list[Session]) -> tuple[int, int] | None:
    """For `Filters.live_context`. What came before the last compaction is no longer in it."""
    if not callers:
        return None
    row = max(callers, key=lambda session: session.ended).row
    summaries = events.headings(store, row, Scope(store, Filters(types=("summary",))))
    return row, summaries[-1].number if summaries else 0


def _stored(store: Store, source: str, native_id: Any) -> list[Session]:
    if not (isinstance(native_id, str) and native_id.isprintable() and native_id):
        return []
    return [
        s for s in sessions.matching(store, f"{source}:{native_id}") if s.native_id == native_id
    ]


def _after_clearing(store: Store, named: Session, server_started: int) -> Session:
    """A server outlives `/clear`, and its environment then names the session before.

    A session that is calling has just been written to, so none can have begun since it ended.
    """
    scope = Scope(store, Filters(sources=(named.source,), conversations_only=True))
    for session in sessions.recent(store, scope, limit=5):
        if session.project == named.project and session.started > max(named.ended, server_started):
            return session
    return named
