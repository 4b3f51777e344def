"""Deriving the full-text tables of search.db from history.db. It resumes wherever it stopped."""

from collections import Counter

from recall.progress import Observer
from recall.records import is_prose
from recall.store import activity_schema, columns, epochs
from recall.store.connection import get_meta, rows, set_meta, transaction
from recall.store.database import Store
from recall.store.search_schema import KEYWORD_TABLES

_BYTES_PER_COMMIT = 16 << 20
_EVENTS_PER_COMMIT = 20_000


def is_current(store: Store) -> bool:
    revisions = {get_meta(db, "revision") for db in (store.search, store.history)}
    return epochs.is_shared(store) and len(revisions) == 1


def catch_up(store: Store, observer: Observer) -> None:
    """Index the events and titles that history.db has gained. Needs the index lock."""
    db = store.search
    if not epochs.is_shared(store):
        reset(store)
    revision = get_meta(store.history, "revision")
    first = done = get_meta(db, "indexed_through") or 0
    last = rows(store.history, "SELECT coalesce(max(id), 0) FROM events")[0][0]
    while done < last:
        with transaction(db):
            done = _index_events_after(store, done) or last
            set_meta(db, "indexed_through", done)
        observer.advance("Indexing words", done - first, last - first)
    if get_meta(db, "revision") != revision:
        with transaction(db):
            _index_titles(store, get_meta(db, "revision") or 0)
            set_meta(db, "revision", revision)


def reset(store: Store) -> None:
    """Empty the index. Vectors stay, to be found again by their passages' content."""
    db = store.search
    with transaction(db):
        db.execute("DROP TABLE prose; DROP TABLE tools; DROP TABLE titles;" + KEYWORD_TABLES)
        for table in ("backlog", "passages", "topics", "columns"):
            db.execute(f"DELETE FROM {table}")
        db.execute("DELETE FROM meta WHERE key NOT IN ('model', 'model_failure')")
        db.execute(activity_schema.CLEAR)
        set_meta(db, "epoch", epochs.of_history(store))


def _index_events_after(store: Store, after: int) -> int | None:
    """Index the next stretch of events. Returns the last of them."""
    from recall.store.searchable import searchable

    texts: dict[str, list[tuple[int, bytes]]] = {"prose": [], "tools": []}
    sessions, lengths, backlog = {}, {}, []
    session_prose: Counter[int] = Counter()
    size, event = 0, None
    for event, session, event_type, tool, time, block, start, length in rows(
        store.history,
        "SELECT id, session, type, tool, time, block, start, length FROM events"
        " WHERE id > ? AND length ORDER BY id LIMIT ?",
        (after, _EVENTS_PER_COMMIT),
    ):
        table = "prose" if is_prose(event_type, tool) else "tools"
        texts[table].append((event, searchable(store.blocks.read(block, start, length))))
        sessions[event], lengths[event] = session, min(length, columns.LONGEST_EVENT)
        session_prose[session] += lengths[event] if table == "prose" else 0
        if table == "prose":
            backlog.append((event, time))
        size += length
        if size > _BYTES_PER_COMMIT:
            break
    db = store.search
    for table, added in texts.items():
        db.executemany(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", added)
        total = sum(lengths[row] for row, _ in added)
        for key, amount in ((f"{table}_events", len(added)), (f"{table}_length", total)):
            set_meta(db, key, (get_meta(db, key) or 0) + amount)
    columns.EVENT_SESSION.add(store, sessions)
    columns.EVENT_LENGTH.add(store, lengths)
    columns.SESSION_PROSE.add(store, session_prose)
    db.executemany("INSERT INTO backlog VALUES (?, ?)", backlog)
    return event


def _index_titles(store: Store, after_revision: int) -> None:
    from recall.store.searchable import searchable

    changed = rows(
        store.history,
        "SELECT id, title, ended FROM sessions WHERE revision > ? AND title IS NOT NULL"
        " AND events > 0 ORDER BY id",
        (after_revision,),
    )
    columns.SESSION_PROSE.add(store, {session: 0 for session, *_ in changed})
    store.search.executemany(
        "INSERT OR REPLACE INTO titles (rowid, text) VALUES (?, ?)",
        [(session, searchable(title.encode())) for session, title, _ in changed],
    )
    store.search.executemany(
        "INSERT OR IGNORE INTO backlog VALUES (?, ?)",
        [(-session, ended) for session, _, ended in changed],
    )
