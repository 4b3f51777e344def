"""Which stored session is calling recall, where its agent says so."""

from recall.filters import Filters
from recall.records import StoredSession
from recall.store.database import Store
from recall.store.history import events, sessions
from recall.store.history.scope import Scope, recent_sessions

_VARIABLES = {"CLAUDE_CODE_SESSION_ID": "claude", "CODEX_THREAD_ID": "codex", "PI_SESSION_ID": "pi"}


def calling_sessions(store: Store) -> list[StoredSession]:
    """Several when one agent has started another."""
    caller = store.caller
    if found := _stored(store, "codex", caller.thread):
        return found
    for variable, source in _VARIABLES.items():
        found += _stored(store, source, caller.environment.get(variable))
    if caller.connected_at is None:
        return found
    return [_after_clearing(store, session, caller.connected_at) for session in found]


def live_context(store: Store) -> tuple[int, int] | None:
    """For `Filters.live_context`. What came before the last compaction is no longer in it."""
    if not (callers := calling_sessions(store)):
        return None
    row = max(callers, key=lambda session: session.ended).row
    summaries = events.headings(store, row, Scope(store, Filters(types=("summary",))))
    return row, summaries[-1].number if summaries else 0


def _stored(store: Store, source: str, native_id: object) -> list[StoredSession]:
    if not (isinstance(native_id, str) and native_id.isprintable() and native_id):
        return []
    return list(filter(None, [sessions.named(store, f"{source}:{native_id}")]))


def _after_clearing(store: Store, named: StoredSession, server_started: int) -> StoredSession:
    """A server outlives `/clear`, and its environment then names the session before.

    A session that is calling has just been written to, so none can have begun since it ended.
    """
    scope = Scope(store, Filters(sources=(named.source,), conversations_only=True))
    for session in recent_sessions(store, scope, limit=5):
        if session.project == named.project and session.started > max(named.ended, server_started):
            return session
    return named
