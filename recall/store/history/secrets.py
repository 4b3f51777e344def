"""The secrets that each project is known to hold, as traces in `meta`.

Their key is a file of its own, and neither it nor the traces go into a backup.
"""

import json
import os
from typing import TYPE_CHECKING

from recall.store.database import Store
from recall.store.history.exclusions import session_mark
from recall.store.history.incoming import SessionPart

if TYPE_CHECKING:
    from recall.privacy.known_secrets import KnownSecrets

_DUE = "secrets:due"


def scope_of(source: str, native_id: str, project: str | None, repository: str | None) -> str:
    folder = repository or project
    return f"secrets:{session_mark('', folder) if folder else session_mark(source, native_id)}"


def due(store: Store) -> dict[str, tuple[int, list[str]]]:
    """For each scope that has learned secrets: the last event stored before, and their digests."""
    return dict(json.loads(store.history.get_meta(_DUE) or "{}"))


def clear_due(store: Store) -> None:
    store.history.execute("DELETE FROM meta WHERE key = ?", (_DUE,))


class ProjectSecrets:
    """For one run of indexing, importing or scrubbing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[str, KnownSecrets] = {}

    def of_scope(self, scope: str) -> "KnownSecrets":
        if scope not in self._loaded:
            from recall.privacy.known_secrets import KnownSecrets, Trace  # most projects have none

            traces = json.loads(self._store.history.get_meta(scope) or "[]")
            self._loaded[scope] = KnownSecrets(self._key(), list(map(Trace._make, traces)))
        return self._loaded[scope]

    def if_any(self, scope: str) -> "KnownSecrets | None":
        has_some = scope in self._loaded or self._store.history.get_meta(scope)
        return self.of_scope(scope) if has_some else None

    def learn(self, scope: str, values: dict[bytes, str]) -> None:
        """`scrub.spread_secrets` must follow, for what is stored already."""
        db = self._store.history
        if values and (new := self.of_scope(scope).learn(values)):
            traces, waiting = self.of_scope(scope).traces, due(self._store)
            db.set_meta(scope, json.dumps(traces))
            unspread = {*new, *waiting.get(scope, (0, []))[1]}
            last = db.value("SELECT coalesce(max(id), 0) FROM events")
            waiting[scope] = last, [trace.digest for trace in traces if trace.digest in unspread]
            db.set_meta(_DUE, json.dumps(waiting))

    def mask(self, source: str, part: SessionPart) -> SessionPart:
        """Learn the secrets that were found in the part, and mask all known ones in it."""
        db, name = self._store.history, (source, part.native_id)
        sql = "SELECT project, repository FROM sessions WHERE source = ? AND native_id = ?"
        stored = [] if part.project else db.rows(sql, name)
        scope = scope_of(*name, *(stored[0] if stored else (part.project, part.repository)))
        self.learn(scope, dict(part.secrets))
        if not (known := self.if_any(scope)):
            return part
        changes = [change for event in part.events for change in event.changes]
        texts = [event.text for event in part.events]
        texts += [text for change in changes for text in (change.old, change.text) if text]
        if known.find(b"\0".join(texts)):
            for change in changes:
                if change.action == "edit" and change.old and change.text:
                    self.learn(scope, known.successor(change.old, change.text))
            part = part._replace(events=[event.redacted(known) for event in part.events])
        return part.redacted(known)

    def _key(self) -> bytes:
        path = self._store.caller.data_path("secrets.key")
        if not os.path.exists(path):
            from recall import atomic

            atomic.write(path, os.urandom(32))
        with open(path, "rb") as file:
            return file.read(32)
