"""Filters as SQL conditions over `s` (sessions) and `e` (events)."""

from typing import TYPE_CHECKING, Any

from recall.errors import UsageError
from recall.filters import Filters
from recall.records import StoredSession
from recall.store.connection import number_list
from recall.store.database import Store
from recall.store.history.sessions import horizon, is_allowed, resolve, select, with_prefix
from recall.store.history_schema import IS_VISIBLE, NOT_REPLACED

if TYPE_CHECKING:
    from recall.projects import Match

# A note or chat that moved belongs to each project that it was in.
_IN_PROJECTS = """(project IN (SELECT value FROM json_each(?)) OR instr(details, '"projects":')
    AND EXISTS (SELECT 1 FROM json_each(details, '$.projects')
                WHERE value IN (SELECT value FROM json_each(?))))"""


class Scope:
    """`sessions` and `events` are conditions; `values` has their named parameters."""

    def __init__(self, store: Store, filters: Filters) -> None:
        self.filters = filters
        self.values: dict[str, Any] = {"since": filters.since, "until": filters.until}
        self.session_rows = _chosen_sessions(store, filters)
        self.values["chosen"] = number_list(self.session_rows or ())
        chosen = "IN (SELECT value FROM json_each(:chosen))"
        self.sessions = "1" if self.session_rows is None else f"s.id {chosen}"

        narrowing = []
        if filters.types:
            self.values["types"] = f",{','.join(filters.types)},"
            narrowing.append("instr(:types, ',' || e.type || ',')")
        if filters.tool:
            self.values["tool"] = filters.tool.lower()
            narrowing.append("lower(e.tool) GLOB :tool")
        if filters.since is not None:
            narrowing.append("e.time >= :since")
        if filters.until is not None:
            narrowing.append("e.time <= :until")
        self.narrows_events = bool(narrowing)
        self.narrowing = " AND ".join(narrowing)
        if filters.live_context:
            self.values["caller"], self.values["context_start"] = filters.live_context
            narrowing.append("NOT (e.session = :caller AND e.number >= :context_start)")
        # A copied event counts once, for its owner, unless its session is asked for by name.
        narrowing.append(NOT_REPLACED if filters.session else IS_VISIBLE)
        self.within_session = " AND ".join(narrowing)
        self.events = self.within_session
        if self.session_rows is not None:
            self.events += f" AND e.session {chosen}"


def _chosen_sessions(store: Store, filters: Filters) -> list[int] | None:
    conversations_only = filters.conversations_only and not filters.session
    kinds = filters.kinds or (("session",) if conversations_only else ())
    if not (filters.project or filters.sources or kinds or filters.session):
        return store.confined_to
    _check_sources(store, filters.sources)
    conditions = ["relation IS NOT 'subagent'" if conversations_only else "1", is_allowed(store)]
    values = []
    projects = list(_projects(store, filters.project).projects) if filters.project else None
    if projects is not None:
        import json

        conditions.append(_IN_PROJECTS)
        values += [json.dumps(projects)] * 2
    for name, allowed in (("source", filters.sources or None), ("kind", kinds or None)):
        if allowed is not None:
            conditions.append(f"{name} IN ({', '.join('?' * len(allowed))})")
            values += allowed
    is_glob = any(mark in (filters.session or "") for mark in "*?[")
    if filters.session and is_glob and not with_prefix(store, filters.session):
        conditions.append("(native_id GLOB ? OR source || ':' || native_id GLOB ?)")
        values += [filters.session] * 2
    elif filters.session:
        conditions.append(f"id = {resolve(store, filters.session).row}")
    where = " AND ".join(conditions)
    return store.history.column(f"SELECT id FROM sessions s WHERE {where}", values)


def _check_sources(store: Store, names: tuple[str, ...]) -> None:
    if names:
        known = store.history.column("SELECT name FROM sources UNION SELECT source FROM sessions")
        if known and (unknown := set(names).difference(known)):
            raise UsageError(
                f"there is no source {min(unknown)!r}. Choose from {', '.join(known)}."
            )


def _projects(store: Store, typed: str, unstored: str | None = None) -> "Match":
    """`unstored` is a repository that counts though it may have no session."""
    from recall.projects import match_projects

    known = store.history.rows(
        "SELECT DISTINCT project, repository FROM sessions s"
        f" WHERE project IS NOT NULL AND {is_allowed(store)}"
    )
    known += [(unstored, unstored)] * bool(unstored)
    match = match_projects(store.caller, typed, known)
    if any("[REDACTED:" in project for project, _ in known):
        from recall.privacy.typed_paths import as_stored

        for masked in {as_stored(store.caller, name) for name in (typed, *match.roots)}:
            more = match_projects(store.caller, masked, known)
            match.roots.update(more.roots)
            match.projects.update(more.projects)
    return match


def one_project(store: Store, typed: str) -> tuple[str | None, list[int]]:
    """The sessions of the one project that is meant, and first its path, unless that was typed."""
    import json

    from recall.projects import composed, find_repository, only_project

    # The caller's `api` may have no session yet, and another `api` must not stand in for it.
    here = find_repository(store.caller, store.caller.folder or "/")
    match = _projects(store, typed, here if store.confined_to is None else None)
    folders = only_project(store.caller, typed, match)
    rows = store.history.column(
        "SELECT id FROM sessions WHERE project IN (SELECT value FROM json_each(?))",
        (json.dumps(folders),),
    )
    if match.is_path or not folders:
        return None, rows
    return min(match.roots & {*map(composed, folders)} or match.roots, key=len), rows


def recent_sessions(
    store: Store, scope: Scope, limit: int, offset: int = 0, *, distrusts_future: bool = False
) -> list[StoredSession]:
    """Newest first. With `distrusts_future`, by their last events that can have happened."""
    conditions = [scope.sessions]
    if scope.narrows_events:
        conditions.append(
            "ended >= coalesce(:since, ended) AND EXISTS (SELECT 1 FROM events e"
            f" WHERE e.session = s.id AND {scope.within_session})"
        )
    order = "ended DESC, native_id"
    if distrusts_future:
        order = (
            "iif(ended <= :horizon, ended, (SELECT max(time) FROM events"
            f" WHERE session = s.id AND +time <= :horizon)) DESC, {order}"
        )
    return select(
        store,
        f"{' AND '.join(conditions)} ORDER BY {order} LIMIT :limit OFFSET :offset",
        {**scope.values, "limit": limit, "offset": offset, "horizon": horizon()},
    )
