"""Finding and deleting what a purge names. This is the only place that deletes an event."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from recall.privacy.ignore import IgnoreRules
from recall.records import STORED_TURN_OPENERS, TOOL_TYPES
from recall.store.connection import LISTED, Database, number_list
from recall.store.database import Store
from recall.store.history import events, exclusions, note_copies, recognition, sessions, summaries
from recall.store.history.exclusions import UNQUOTED_PROBLEM
from recall.store.history.incoming import paths_of
from recall.store.history.insights import SOURCE
from recall.store.history.scope import Scope
from recall.store.history_schema import IS_INHERITED
from recall.store.rewrite import scrub, wipe

# Where nothing says which of two sessions is the fork, one that adds nothing is the origin.
_IS_OWN = f"""(NOT {IS_INHERITED} OR e.session IN (
    SELECT id FROM sessions s WHERE parent IS NULL AND NOT EXISTS (
        SELECT 1 FROM events WHERE session = s.id AND (copied OR NOT shadowed))))"""
_NAME_AND_TITLE = "SELECT source, native_id, title FROM sessions WHERE id = ?"


class Deletion(NamedTuple):
    sessions: set[int]  # these go whole
    events: dict[int, set[int]]  # by session; one with none loses only its title
    titles: set[int]
    everywhere: bool = False  # the events stay out of every session, not only of their own

    def __bool__(self) -> bool:
        return bool(self.sessions or self.events)


def whole_sessions(store: Store, scope: Scope) -> Deletion:
    chosen = _in_scope(store, scope)
    if scope.filters.session:  # a search shows one note for all its copies
        chosen |= note_copies.in_same_repository(store.history, chosen)
    return Deletion(_with_subagents(store.history, chosen), {}, set())


def events_in(store: Store, scope: Scope, matches: Callable[[bytes], bool] | None) -> Deletion:
    """Hidden events and copies count too: they hold the same text."""
    db, filters = store.history, scope.filters
    events, titles = {}, set()
    for session in sorted(_with_subagents(db, _in_scope(store, scope))):
        found = set(
            db.column(
                "SELECT id FROM events WHERE session = ?"
                " AND time BETWEEN coalesce(?, time) AND coalesce(?, time)",
                (session, filters.since, filters.until),
            )
        )
        if matches:
            title = db.value("SELECT title FROM sessions WHERE id = ?", (session,))
            if title and matches(title.encode()) and (found or not scope.narrows_events):
                titles.add(session)
            found &= {
                texts.row
                for texts in scrub.texts_of(db, store.blocks, session)
                if any(map(matches, texts.pieces()))
            }
        if found or session in titles:
            events[session] = found
    everywhere = matches is not None and not (filters.session or filters.project)
    return Deletion(set(), events, titles, everywhere)


def ignored(store: Store, rules: IgnoreRules) -> Deletion:
    db = store.history
    whole, projects = set(), {}
    for session, source, native_id, project, repository, path in db.rows(
        "SELECT s.id, s.source, native_id, project, repository, units.path FROM sessions s"
        " JOIN session_units ON session = s.id JOIN units ON units.id = unit WHERE events > 0"
    ):
        projects[session] = project
        mark = exclusions.session_mark(source, native_id)
        if rules.covers_session(path, project, repository) or exclusions.is_remembered_as_ignored(
            db, mark
        ):
            whole.add(session)
    whole = _with_subagents(db, whole)
    paths: dict[int, list[str]] = defaultdict(list)
    for row, path, details in db.execute(
        "SELECT event, path, details FROM file_changes JOIN files ON files.id = file"
    ):
        paths[row] += paths_of(path, details)
    going: dict[int, set[int]] = defaultdict(set)
    for session in projects.keys() - whole:
        calls, project = set(), projects[session]
        kinds = TOOL_TYPES if rules.apply_in(project) else ()
        every = db.rows("SELECT id, type FROM events WHERE session = ? ORDER BY id", (session,))
        wanted = [row for row, kind in every if kind in kinds or row in paths]
        for event in events.in_order(store, wanted):
            if event.call in calls or exclusions.shows_ignored(
                rules, project, event, event.text, paths.get(event.row, [])
            ):
                going[session].add(event.row)
                calls.update({event.call} - {None})
    return Deletion(whole, dict(going), set())


def with_copies(store: Store, deletion: Deletion) -> Deletion:
    """Forks' copies go too. What a purged fork only inherited stays with its origin."""
    named = (row for rows in deletion.events.values() for row in rows)
    found = store.history.execute(
        f"""
        SELECT session, id FROM events WHERE key IN (
            SELECT key FROM events e WHERE session {LISTED} AND {_IS_OWN}
            UNION SELECT key FROM events WHERE id {LISTED})
        UNION SELECT e.session, e.id FROM sessions origin
        JOIN sessions fork ON fork.parent = origin.native_id AND fork.source = origin.source
        JOIN events e ON e.session = fork.id WHERE origin.id {LISTED} AND copied AND key IS NULL
        """,
        (whole := number_list(deletion.sessions), number_list(named), whole),
    )
    going = {session: set(rows) for session, rows in deletion.events.items()}
    for session, row in found:
        if session not in deletion.sessions:
            going.setdefault(session, set()).add(row)
    return deletion._replace(events=going)


def event_counts(store: Store, selection: Deletion) -> dict[int, int]:
    """How many events each session would lose."""
    whole = store.history.rows(
        f"SELECT session, count(*) FROM events WHERE session {LISTED} GROUP BY 1",
        (number_list(selection.sessions),),
    )
    return dict(whole) | {session: len(events) for session, events in selection.events.items()}


def keepers_of_copies(store: Store, selection: Deletion) -> set[int]:
    """The origins from which a purged fork inherited, which keep their own events."""
    going = {row for events in selection.events.values() for row in events}
    found = store.history.execute(
        "SELECT id, session FROM events WHERE key IN"
        f" (SELECT key FROM events WHERE session {LISTED}"
        f" UNION SELECT key FROM events WHERE id {LISTED})",
        (number_list(selection.sessions), number_list(going)),
    )
    return {session for row, session in found if row not in going} - selection.sessions


def remove(store: Store, selection: Deletion) -> None:
    """Delete it and mark it, all or nothing. `wipe.finish` must follow."""
    assert store.is_writing
    db = store.history
    with db.transaction():
        keepers = keepers_of_copies(store, selection)
        recognition.mark_purged(store, selection.sessions, selection.events)
        for session in selection.sessions:
            _remove_session(db, session)
        for session, going in selection.events.items():
            _remove_events(db, session, going, selection)
        db.execute(
            "DELETE FROM units WHERE gone AND id NOT IN (SELECT unit FROM session_units"
            " UNION SELECT unit FROM events);"
            # A plugin's complaint may quote the line that it failed on.
            "UPDATE units SET problem = ? WHERE bad_lines AND problem NOT NULL",
            (UNQUOTED_PROBLEM,),
        )
        changed = keepers | set(selection.events)
        summaries.update(store, changed | summaries.assign_owners(db, changed))
        wipe.schedule(db)


def _with_subagents(db: Database, sessions: set[int]) -> set[int]:
    children = defaultdict(list)
    for parent, child in db.execute(
        "SELECT p.id, c.id FROM sessions c JOIN sessions p"
        " ON p.native_id = c.parent AND p.source = c.source WHERE c.relation = 'subagent'"
    ):
        children[parent].append(child)
    family, waiting = set(), list(sessions)
    while waiting:
        family.add(session := waiting.pop())
        waiting += children.pop(session, ())
    return family


def _remove_session(db: Database, session: int) -> None:
    for source, native_id, title in db.rows(_NAME_AND_TITLE, (session,)):
        # Marked one by one as well, since a later fork would bring them under another id.
        own = db.rows(
            f"SELECT type, key FROM events e WHERE session = ? AND key NOT NULL AND {_IS_OWN}",
            (session,),
        )
        scope = exclusions.source_mark(source)
        marks = [exclusions.place_mark(scope, kind, key, None, 0) for kind, key in own]
        marks += [exclusions.title_text_mark(source, title)] if title else []
        exclusions.add_purged(db, [exclusions.session_mark(source, native_id), *marks])
    db.execute(
        """
        INSERT OR IGNORE INTO withheld_units SELECT unit FROM session_units WHERE session = :id;
        DELETE FROM file_changes WHERE event IN (SELECT id FROM events WHERE session = :id);
        DELETE FROM blocks WHERE id IN (SELECT block FROM events WHERE session = :id);
        DELETE FROM events WHERE session = :id;
        DELETE FROM session_units WHERE session = :id;
        DELETE FROM sessions WHERE id = :id
        """,
        {"id": session},
    )


def _remove_events(db: Database, session: int, going: set[int], selection: Deletion) -> None:
    for source, native_id, title in db.rows(_NAME_AND_TITLE, (session,)):
        own = exclusions.session_mark(source, native_id)
        marks = _event_marks(
            db, session, going, own, exclusions.source_mark(source), selection.everywhere
        )
        exclusions.add_purged(db, marks)
        # A title is made from the first prompt, and often repeats it.
        opener = db.value(
            f"SELECT id FROM events e WHERE session = ? ORDER BY NOT {STORED_TURN_OPENERS.sql},"
            " standing, number LIMIT 1",
            (session,),
        )
        if session in selection.titles or opener in going:
            marks = {exclusions.title_text_mark(source, title)} if title else set()
            exclusions.add_purged(db, {exclusions.title_mark(own), *marks})
            db.execute("UPDATE sessions SET title = NULL WHERE id = ?", (session,))
    listed = (number_list(going),)
    blocks = set(db.column(f"SELECT block FROM events WHERE id {LISTED}", listed))
    db.execute(f"DELETE FROM file_changes WHERE event {LISTED}", listed)
    db.execute(f"DELETE FROM events WHERE id {LISTED}", listed)
    scrub.rewrite_blocks(db, session, blocks)


def _event_marks(
    db: Database, session: int, going: set[int], own: int, source: int, everywhere: bool
) -> set[int]:
    """Marks for the events that go. One that has an id stays out of later forks too."""
    found = db.rows(
        "SELECT id, digest, type, key, line, time FROM events WHERE session = ?", (session,)
    )
    places = {
        row: exclusions.place_mark(own if key is None else source, kind, key, line, time)
        for row, _, kind, key, line, time in found
        if key is not None or line is not None
    }
    shared = {place for row, place in places.items() if row not in going}
    marks = set(places.values()) - shared
    for row, digest, _, key, *_ in found:
        if row in going:
            is_wide = everywhere or (key is not None and places[row] in shared)
            marks.add(exclusions.content_mark(source if is_wide else own, digest))
    return marks


def drop_page_copies(db: Database) -> None:
    """Every version of every page. The pages that exist are read again."""
    own = f"IN (SELECT id FROM sessions WHERE source = '{SOURCE}')"
    db.execute(
        f"DELETE FROM blocks WHERE id IN (SELECT block FROM events WHERE session {own});"
        f"DELETE FROM events WHERE session {own};"
        f"DELETE FROM session_units WHERE session {own};"
        f"DELETE FROM sessions WHERE source = '{SOURCE}';"
        f"DELETE FROM cursors WHERE unit IN (SELECT id FROM units WHERE source = '{SOURCE}');"
        f"DELETE FROM units WHERE source = '{SOURCE}'"
    )


def _in_scope(store: Store, scope: Scope) -> set[int]:
    chosen = scope.session_rows
    return set(sessions.all_rows(store.history) if chosen is None else chosen)
