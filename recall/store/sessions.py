"""Reading sessions: by row, by id as typed, and by recency."""

from collections.abc import Iterable
from typing import Any

from recall.errors import RecallError
from recall.filters import source_name
from recall.records import Session
from recall.store.connection import column, number_list, rows, value
from recall.store.database import Store
from recall.store.scope import Scope

_SHORTEST_ID = 8
_CANDIDATES_SHOWN = 8
_LAST_CHARACTER = "\U0010ffff"

_SELECT = """
SELECT s.id, s.source, native_id, kind, project, repository, coalesce(title, opening, ''),
    started, ended, events, s.source || ':' || parent, relation, path, gone != 0,
    iif(kind = 'session' AND relation IS NOT 'subagent' AND details ->> 'resumable' IS NOT 0,
        resume, NULL),
    details ->> 'link'
FROM sessions s LEFT JOIN sources ON sources.name = s.source
"""


def select(store: Store, condition: str, values: Any = None) -> list[Session]:
    """For this package only: sessions with events, under a condition on `s`."""
    found = store.history.execute(f"{_SELECT} WHERE s.events > 0 AND {condition}", values)
    return list(map(Session._make, found))


def by_rows(store: Store, session_rows: Iterable[int]) -> dict[int, Session]:
    found = select(store, "s.id IN (SELECT value FROM json_each(?))", (number_list(session_rows),))
    return {session.row: session for session in found}


def matching(store: Store, typed: str) -> list[Session]:
    """The sessions that an id or a prefix of one names, with or without the source."""
    source, _, rest = typed.partition(":")
    readings = [(None, typed), (source_name(source), rest)] if rest else [(None, typed)]
    readings += [(source, name.lower()) for source, name in readings if name != name.lower()]
    for suffix in ("", _LAST_CHARACTER):
        for wanted_source, name in readings:
            found = select(
                store,
                "native_id BETWEEN ?1 AND ?2 AND (?3 IS NULL OR s.source = ?3)"
                " ORDER BY ended DESC LIMIT 100",
                (name, name + suffix, wanted_source),
            )
            if found:
                return found
    return []


def resolve(store: Store, typed: str) -> Session:
    found = matching(store, typed) if typed else []
    if not found:
        raise RecallError(f"no session has the id {typed!r}. `recall sessions --all` lists them.")
    if len(found) > 1:
        listed = "".join(f"\n  {s.id}  {s.title}" for s in found[:_CANDIDATES_SHOWN])
        raise RecallError(f"{typed!r} starts several ids. Give more of one:{listed}")
    return found[0]


def short_id(store: Store, session: Session) -> str:
    """The id, cut to a length at which it names this session alone."""
    native = session.native_id
    if not native.replace("-", "").replace("_", "").isalnum():
        return session.id
    neighbours = column(
        store.history,
        "SELECT max(native_id) FROM sessions WHERE native_id < ?1"
        " UNION ALL SELECT min(native_id) FROM sessions WHERE native_id > ?1",
        (native,),
    )
    shared = max(_shared_length(native, other or "") for other in neighbours)
    return f"{session.source}:{native[: max(_SHORTEST_ID, shared + 2)]}"


def _shared_length(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((index for index in range(shorter) if one[index] != other[index]), shorter)


def recent(store: Store, scope: Scope, limit: int, offset: int = 0) -> list[Session]:
    """Newest first."""
    conditions = [scope.sessions]
    if scope.narrows_events:
        conditions.append(
            "ended >= coalesce(:since, ended) AND EXISTS (SELECT 1 FROM events e"
            f" WHERE e.session = s.id AND {scope.within_session})"
        )
    return select(
        store,
        f"{' AND '.join(conditions)} ORDER BY ended DESC, native_id LIMIT :limit OFFSET :offset",
        {**scope.values, "limit": limit, "offset": offset},
    )


def during(store: Store, first: int, last: int) -> set[int]:
    return set(
        column(
            store.history,
            "SELECT id FROM sessions WHERE ended >= ? AND started <= ?",
            (first, last),
        )
    )


def latest_time(store: Store) -> int:
    return int(value(store.history, "SELECT max(ended) FROM sessions") or 0)


def any_stored(store: Store) -> bool:
    return bool(value(store.history, "SELECT 1 FROM sessions WHERE events > 0 LIMIT 1"))


def known_projects(store: Store) -> list[str]:
    return column(
        store.history, "SELECT DISTINCT project FROM sessions WHERE project IS NOT NULL ORDER BY 1"
    )


def counts_by_source(store: Store) -> dict[str, tuple[int, int, int]]:
    """For each source: its sessions, their events, and the sessions whose files are gone."""
    found = rows(
        store.history,
        "SELECT source, count(*), sum(events), sum(gone != 0) FROM sessions WHERE events > 0"
        " GROUP BY source",
    )
    return {source: (sessions, events, gone) for source, sessions, events, gone in found}
