"""Deriving the full-text tables of search.db from history.db. It resumes wherever it stopped."""

from recall.progress import Observer
from recall.records import is_prose
from recall.store import activity_schema
from recall.store.connection import get_meta, rows, set_meta, transaction
from recall.store.database import Store
from recall.store.search_schema import KEYWORD_TABLES

_BYTES_PER_COMMIT = 16 << 20
_EVENTS_PER_COMMIT = 20_000


def is_current(store: Store) -> bool:
    return all(
        get_meta(store.search, key) == get_meta(store.history, key) for key in ("epoch", "revision")
    )


def catch_up(store: Store, observer: Observer) -> None:
    """Index the events and titles that history.db has gained. Needs the index lock."""
    db = store.search
    if get_meta(db, "epoch") != get_meta(store.history, "epoch"):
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
        db.execute("DELETE FROM backlog; DELETE FROM passages;" + activity_schema.CLEAR)
        db.execute("DELETE FROM meta WHERE key IN ('indexed_through', 'revision')")
        set_meta(db, "epoch", get_meta(store.history, "epoch"))


def _index_events_after(store: Store, after: int) -> int | None:
    """Index the next stretch of events. Returns the last of them."""
    from recall.store.terms import searchable

    prose, tools, backlog = [], [], []
    size, last = 0, None
    for last, event_type, tool, time, block, start, length in rows(
        store.history,
        "SELECT id, type, tool, time, block, start, length FROM events WHERE id > ?"
        " ORDER BY id LIMIT ?",
        (after, _EVENTS_PER_COMMIT),
    ):
        text = searchable(store.blocks.read(block, start, length))
        if is_prose(event_type, tool):
            prose.append((last, text))
            backlog.append((last, time))
        else:
            tools.append((last, text))
        size += length
        if size > _BYTES_PER_COMMIT:
            break
    for table, texts in (("prose", prose), ("tools", tools)):
        store.search.executemany(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", texts)
    store.search.executemany("INSERT INTO backlog VALUES (?, ?)", backlog)
    return last


def _index_titles(store: Store, after_revision: int) -> None:
    from recall.store.terms import searchable

    changed = rows(
        store.history,
        "SELECT id, title, ended FROM sessions WHERE revision > ? AND title IS NOT NULL"
        " AND events > 0 ORDER BY id",
        (after_revision,),
    )
    store.search.executemany(
        "INSERT OR REPLACE INTO titles (rowid, text) VALUES (?, ?)",
        [(session, searchable(title.encode())) for session, title, _ in changed],
    )
    store.search.executemany(
        "INSERT OR IGNORE INTO backlog VALUES (?, ?)",
        [(-session, ended) for session, _, ended in changed],
    )
