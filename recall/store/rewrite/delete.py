"""Finding and deleting what a purge names. This is the only place that deletes an event."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from recall.privacy.ignore import IgnoreRules
from recall.records import STORED_TURN_OPENERS
from recall.store.connection import Database, number_list
from recall.store.database import Store
from recall.store.history import exclusions, sessions, summaries
from recall.store.history.exclusions import UNQUOTED_PROBLEM, paths_of
from recall.store.history.insights import SOURCE
from recall.store.history.scope import Scope
from recall.store.rewrite import scrub, wipe

_LISTED = "IN (SELECT value FROM json_each(?))"


class Deletion(NamedTuple):
    sessions: set[int]  # these go whole
    events: dict[int, set[int]]  # by session; one with none loses only its title
    titles: set[int]
    everywhere: bool = False  # the events stay out of every session, not only of their own

    def __bool__(self) -> bool:
        return bool(self.sessions or self.events)


def whole_sessions(store: Store, scope: Scope) -> Deletion:
    return Deletion(_with_subagents(store.history, _in_scope(store, scope)), {}, set())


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
    sessions = {
        session
        for session, project, repository, path in db.rows(
            "SELECT s.id, project, repository, units.path FROM sessions s"
            " JOIN session_units ON session = s.id JOIN units ON units.id = unit WHERE events > 0"
        )
        if rules.covers_project(project, repository) or rules.covers_file(path, project)
    }
    sessions = _with_subagents(db, sessions)
    events: dict[int, set[int]] = defaultdict(set)
    for session, project, row, call, path, details in db.execute(
        "SELECT session, project, e.id, call, files.path, c.details FROM file_changes c"
        " JOIN files ON files.id = file JOIN events e ON e.id = event"
        " JOIN sessions s ON s.id = session"
    ):
        if session not in sessions and any(
            rules.covers_file(named, project) for named in paths_of(path, details)
        ):
            results = "SELECT id FROM events WHERE session = ? AND call = ? AND id > ?"
            events[session].update([row, *db.column(results, (session, call, row))])
    return Deletion(sessions, dict(events), set())


def event_counts(store: Store, selection: Deletion) -> dict[int, int]:
    """How many events each session would lose."""
    whole = store.history.rows(
        f"SELECT session, count(*) FROM events WHERE session {_LISTED} GROUP BY 1",
        (number_list(selection.sessions),),
    )
    return dict(whole) | {session: len(events) for session, events in selection.events.items()}


def keepers_of_copies(store: Store, selection: Deletion) -> set[int]:
    """The forks and origins that hold copies of what would go, and would keep them."""
    going = {row for events in selection.events.values() for row in events}
    found = store.history.execute(
        "SELECT id, session FROM events WHERE key IN"
        f" (SELECT key FROM events WHERE session {_LISTED}"
        f" UNION SELECT key FROM events WHERE id {_LISTED})",
        (number_list(selection.sessions), number_list(going)),
    )
    return {session for row, session in found if row not in going} - selection.sessions


def remove(store: Store, selection: Deletion) -> None:
    """Delete it and mark it, all or nothing. `wipe.finish` must follow."""
    assert store.is_writing
    db = store.history
    with db.transaction():
        keepers = keepers_of_copies(store, selection)
        for session in selection.sessions:
            _remove_session(db, session)
        for session, events in selection.events.items():
            _remove_events(db, session, events, selection)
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
    for name in db.rows("SELECT source, native_id FROM sessions WHERE id = ?", (session,)):
        exclusions.add_purged(db, [exclusions.session_mark(*name)])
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
    for source, native_id in db.rows(
        "SELECT source, native_id FROM sessions WHERE id = ?", (session,)
    ):
        own = exclusions.session_mark(source, native_id)
        scope = exclusions.source_mark(source) if selection.everywhere else own
        exclusions.add_purged(db, list(_event_marks(db, session, going, own, scope)))
        # A title is made from the first prompt, and often repeats it.
        opener = db.value(
            f"SELECT id FROM events e WHERE session = ? ORDER BY NOT {STORED_TURN_OPENERS.sql},"
            " standing, number LIMIT 1",
            (session,),
        )
        if session in selection.titles or opener in going:
            exclusions.add_purged(db, [exclusions.title_mark(own)])
            db.execute("UPDATE sessions SET title = NULL WHERE id = ?", (session,))
    listed = (number_list(going),)
    blocks = set(db.column(f"SELECT block FROM events WHERE id {_LISTED}", listed))
    db.execute(f"DELETE FROM file_changes WHERE event {_LISTED}", listed)
    db.execute(f"DELETE FROM events WHERE id {_LISTED}", listed)
    scrub.rewrite_blocks(db, session, blocks)


def _event_marks(
    db: Database, session: int, going: set[int], own: int, scope: int
) -> Iterator[int]:
    """Marks for the events that go. A place shared with one that stays is left unmarked."""
    places: dict[bool, set[int]] = {True: set(), False: set()}
    for row, digest, event_type, key, line, time in db.execute(
        "SELECT id, digest, type, key, line, time FROM events WHERE session = ?", (session,)
    ):
        if row in going:
            yield exclusions.content_mark(scope, digest)
        if key is not None or line is not None:
            place_scope = own if key is None else scope
            places[row in going].add(
                exclusions.place_mark(place_scope, event_type, key, line, time)
            )
    yield from places[True] - places[False]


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
