"""Instructions that several files hold alike, as each worktree of a repository does."""

from recall.store.connection import Database, number_list
from recall.store.history.scope import Scope
from recall.store.history_schema import IS_LIVE


def repeated(db: Database, scope: Scope) -> set[int]:
    """The sections that another note in scope holds too, and its title as a negated session row.

    Which copy counts depends on what is searched, so this is never stored.
    """
    found = db.rows(
        "SELECT digest, e.id, s.id, title FROM sessions s CROSS JOIN events e ON e.session = s.id"
        f" WHERE kind = 'memory' AND {scope.events}"
        " ORDER BY standing, gone, project IS NOT repository, s.id",
        scope.values,
    )
    owners: dict[int, tuple[int, str | None]] = {}
    hidden = set()
    for digest, row, session, title in found:
        owner, owners_title = owners.setdefault(digest, (session, title))
        if owner != session:
            hidden.update([row, -session] if title == owners_title else [row])
    return hidden


def in_same_repository(db: Database, sessions: set[int]) -> set[int]:
    """The notes that say nothing but what one of these says, in another checkout or file."""
    found = db.column(
        "SELECT c.id FROM sessions o JOIN sessions c USING (source, kind, repository)"
        " WHERE o.id IN (SELECT value FROM json_each(?)) AND o.kind = 'memory' AND c.events > 0"
        f" AND NOT EXISTS (SELECT 1 FROM events e WHERE session = c.id AND {IS_LIVE}"
        "  AND digest NOT IN (SELECT digest FROM events WHERE session = o.id))",
        (number_list(sessions),),
    )
    return set(found)
