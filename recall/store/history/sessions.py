"""Reading sessions: by row, by id as typed, and by descent."""

import os
from collections.abc import Iterable
from typing import Any

from recall import times
from recall.errors import NotFoundError
from recall.filters import source_name
from recall.records import StoredSession
from recall.results import Session
from recall.store.connection import Database, number_list
from recall.store.database import Store
from recall.store.history import agent_homes
from recall.store.history_schema import IMPORTED, NOT_REPLACED
from recall.text import one_line

_SHORTEST_ID = 8
_CANDIDATES_SHOWN = 8
_CLOCK_ERROR = (
    86_400_000  # another machine's clock, or a time without a zone, may be this far ahead
)
_LAST_CHARACTER = "\U0010ffff"

_SELECT = """
SELECT s.id, s.source, native_id, kind, project, repository, coalesce(title, opening, ''),
    started, ended, events, s.source || ':' || parent, relation, path, gone != 0,
    iif(kind = 'session' AND relation IS NOT 'subagent' AND details ->> 'resumable' IS NOT 0,
        resume, NULL),
    details ->> 'link'
FROM sessions s LEFT JOIN sources ON sources.name = s.source
"""

_ALIASED = f"""
(?2 IS NULL OR s.source = ?2) AND native_id IN
    (SELECT value FROM meta
     WHERE key BETWEEN 'alias:' || ?1 AND 'alias:' || ?1 || '{_LAST_CHARACTER}')
"""

_FAMILY = f"""
WITH RECURSIVE
    up (source, name) AS (
        SELECT source, native_id FROM sessions WHERE id = :own
        UNION SELECT up.source, s.parent FROM up
        JOIN sessions s ON s.native_id = up.name AND s.source = up.source WHERE s.parent NOT NULL
    ),
    down (source, name) AS (
        SELECT * FROM up
        UNION SELECT s.source, s.native_id FROM down
        JOIN sessions s ON s.parent = down.name AND s.source = down.source
    )
SELECT id FROM down JOIN sessions s ON s.native_id = down.name AND s.source = down.source
UNION SELECT e.session FROM events own CROSS JOIN events e ON e.key = own.key
WHERE own.session = :own AND own.key NOT NULL AND {NOT_REPLACED}
"""


def is_allowed(store: Store) -> str:
    """The condition on `s` that keeps a confined caller to its project."""
    return (
        "1" if store.confined_to is None else f"s.id IN ({','.join(map(str, store.confined_to))})"
    )


def select(store: Store, condition: str, values: Any = None) -> list[StoredSession]:
    """For the store only: sessions with events, under a condition on `s`."""
    sql = f"{_SELECT} WHERE s.events > 0 AND {is_allowed(store)} AND {condition}"
    return list(map(StoredSession._make, store.history.execute(sql, values)))


def by_rows(store: Store, session_rows: Iterable[int]) -> dict[int, StoredSession]:
    found = select(store, "s.id IN (SELECT value FROM json_each(?))", (number_list(session_rows),))
    return {session.row: session for session in found}


def named(store: Store, session_id: str) -> StoredSession | None:
    """The session with exactly this full id."""
    source, _, name = session_id.partition(":")
    condition = "native_id IN (?1, ?2) AND s.source = ?3 ORDER BY native_id != ?1"
    names = (name, stored_id(store.history, source, name), source)
    return next(iter(select(store, condition, names)), None)


def add_alias(db: Database, source: str, alias: str, name: str) -> None:
    """A note or chat has another id at each path. All of them name the stored session."""
    db.set_meta(f"alias:{alias}:{source}", name)


def stored_id(db: Database, source: str, name: str) -> str:
    return str(db.get_meta(f"alias:{name}:{source}") or name)


def was_read_here(db: Database, session: int) -> bool:
    sql = "SELECT 1 FROM session_units JOIN units ON id = unit WHERE session = ? AND reader != ?"
    return bool(db.value(sql, (session, IMPORTED)))


def public(store: Store, session: StoredSession) -> Session:
    command = session.resume_command
    if session.parent and store.confined_to is not None and not named(store, session.parent):
        session = session._replace(parent=None)
    line = command and agent_homes.shell_line(agent_homes.variables_for(store, session), command)
    store.public_sessions[session.row] = Session(
        id=session.id, short_id=short_id(store, session), source=session.source, kind=session.kind,
        project=session.project, repository=session.repository, title=session.title,
        started=times.local(store.caller, session.started),
        ended=times.local(store.caller, session.ended),
        events=session.events, parent=session.parent, relation=session.relation, path=session.path,
        source_gone=bool(session.source_gone),
        resume=line or session.link,
    )  # fmt: skip
    return store.public_sessions[session.row]


def public_place(store: Store, session_row: int, number: int, time: int) -> dict[str, Any]:
    """The fields of `results.InSession`."""
    session = store.public_sessions.get(session_row)
    if session is None:
        if not (found := by_rows(store, [session_row])):
            raise NotFoundError("a session was purged while it was being read. Try again.")
        session = public(store, found[session_row])
    return {"session": session, "index": number, "time": times.local(store.caller, time)}


def with_prefix(store: Store, typed: str) -> list[StoredSession]:
    """The sessions that an id or a prefix of one names, with or without the source."""
    source, _, rest = typed.partition(":")
    readings = [(None, typed), (source_name(source), rest)] if rest else [(None, typed)]
    readings += [(source, name.lower()) for source, name in readings if name != name.lower()]
    if not typed.isascii():
        from recall.privacy.own_output import restored

        readings += [(source, restored(name)) for source, name in readings]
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
    for wanted_source, name in readings:
        if len(name) >= _SHORTEST_ID and (found := select(store, _ALIASED, (name, wanted_source))):
            return found
    return []


def resolve(store: Store, typed: str) -> StoredSession:
    found = with_prefix(store, typed) if typed else []
    if not found:
        raise NotFoundError(f"no session has the id {typed!r}. `recall sessions --all` lists them.")
    if len(found) > 1:
        listed = "".join(
            "\n  " + one_line(f"{s.id}  {s.title}", 400) for s in found[:_CANDIDATES_SHOWN]
        )
        raise NotFoundError(f"{typed!r} starts several ids. Give more of one:{listed}")
    return found[0]


def parse_reference(store: Store, typed: str) -> tuple[StoredSession, int | None]:
    """The session and event number in `ID` or `ID#N`."""
    name, mark, number = typed.strip().rpartition("#")
    if mark and number.isascii() and number.isdigit() and not with_prefix(store, typed):
        return resolve(store, name), int(number)
    return resolve(store, typed.strip()), None


def short_id(store: Store, session: StoredSession) -> str:
    """The id, cut to a length at which it names this session alone."""
    native = session.native_id
    if not native.replace("-", "").replace("_", "").isalnum():
        return session.id
    neighbours = store.history.column(
        "SELECT max(native_id) FROM sessions WHERE native_id < ?1"
        " UNION ALL SELECT min(native_id) FROM sessions WHERE native_id > ?1",
        (native,),
    )
    shared = max(len(os.path.commonprefix([native, other or ""])) for other in neighbours)
    return f"{session.source}:{native[: max(_SHORTEST_ID, shared + 2)]}"


def during(store: Store, first: int, last: int) -> set[int]:
    return set(
        store.history.column(
            "SELECT id FROM sessions WHERE ended >= ? AND started <= ?", (first, last)
        )
    )


def horizon() -> int:
    """A later time than this comes from a wrong clock, and says nothing of what is the latest."""
    return times.now() + _CLOCK_ERROR


def latest_time(store: Store) -> int:
    sql = f"SELECT max(ended) FROM sessions s WHERE ended <= ? AND {is_allowed(store)}"
    return int(store.history.value(sql, (horizon(),)) or 0)


def any_stored(store: Store) -> bool:
    return bool(store.history.value("SELECT 1 FROM sessions WHERE events > 0 LIMIT 1"))


def known_projects(store: Store) -> list[str]:
    return store.history.column(
        "SELECT DISTINCT project FROM sessions WHERE project IS NOT NULL ORDER BY 1"
    )


def counts_by_source(store: Store) -> dict[str, tuple[int, int, int]]:
    """For each source: its sessions, their events, and the sessions whose files are gone."""
    found = store.history.rows(
        "SELECT source, count(*), sum(events), sum(gone != 0) FROM sessions WHERE events > 0"
        " GROUP BY source"
    )
    return {source: (sessions, events, gone) for source, sessions, events, gone in found}


def family(store: Store, session_row: int) -> set[int]:
    """The session, its ancestors, all their forks and subagents, and any holder of its events."""
    return set(store.history.column(_FAMILY, {"own": session_row}))


def sizes(store: Store) -> dict[int, int]:
    """The number of events in each session."""
    return dict(store.history.rows("SELECT id, events FROM sessions WHERE events > 0"))


def all_rows(db: Database) -> list[int]:
    return db.column("SELECT id FROM sessions ORDER BY id")
