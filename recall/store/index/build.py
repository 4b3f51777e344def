"""Deriving the full-text tables of search.db from history.db. It resumes wherever it stopped."""

import re
from collections import Counter
from functools import lru_cache

from recall.records import PROSE
from recall.store import search_schema
from recall.store.database import Store
from recall.store.index import fulltext
from recall.store.index.fulltext import SYMBOL_NAMES, space_out
from recall.store.search_schema import KEYWORD_TABLES

_BYTES_PER_COMMIT = 16 << 20
_EVENTS_PER_COMMIT = 20_000

# The first bytes of `terms.UNSPACED` in UTF-8; bytes.translate looks for them at memory speed.
_NOT_UNSPACED_LEADS = bytes(set(range(256)) - {0xE0, *range(0xE3, 0xEE), 0xEF, 0xF0})

# Matched against each byte's class rather than the byte. A pattern that starts with one fixed
# character lets the regex engine skip straight to the next.
_CLASSES = bytes(
    ord("A" if byte.isupper() else "a" if byte.islower() else "0" if byte.isdigit() else " ")
    for byte in (bytes([number]) for number in range(256))
)
_CAMEL_TAIL = re.compile(rb"A(?:(?<=aA)|(?<=[A0]A)(?=aa))[Aa0]*")
_SYMBOL_ENDS = (re.compile(rb"\+\+(?<=([cC]\+\+))"), re.compile(rb"#(?<=([cCfF]#))"))
_HUMP = re.compile(rb"[A-Z]+[0-9]*(?![a-z])|[A-Z][a-z0-9]*")
_LONGEST_IDENTIFIER = 48  # longer runs are base64 and hashes


def catch_up(store: Store, *, shows_progress: bool = True) -> None:
    """Index the events and titles that history.db has gained."""
    assert store.is_writing
    db = store.search
    if not store.is_index_in_epoch():
        reset(store)
    revision = store.history.get_meta("revision")
    first = done = db.get_meta("indexed_through") or 0
    last = store.history.rows("SELECT coalesce(max(id), 0) FROM events")[0][0]
    while done < last:
        with db.transaction():
            done = _index_events_after(store, done) or last
            db.set_meta("indexed_through", done)
        if shows_progress:
            store.observer.advance("Indexing words", done - first, last - first)
    if db.get_meta("revision") != revision:
        with db.transaction():
            _index_titles(store, db.get_meta("revision") or 0)
            db.set_meta("revision", revision)


def reset(store: Store) -> None:
    """Empty the index. Vectors stay, to be found again by their passages' content."""
    db = store.search
    with db.transaction():
        db.execute("DROP TABLE prose; DROP TABLE tools; DROP TABLE titles;" + KEYWORD_TABLES)
        for table in ("backlog", "passages", "topics", "columns"):
            db.execute(f"DELETE FROM {table}")
        db.execute("DELETE FROM meta WHERE key NOT IN ('model', 'model_failure')")
        db.execute(search_schema.CLEAR_DERIVED)
        db.set_meta("epoch", store.epoch)


def _index_events_after(store: Store, after: int) -> int | None:
    """Index the next stretch of events. Returns the last of them."""
    texts: dict[str, list[tuple[int, bytes]]] = {"prose": [], "tools": []}
    sessions, lengths, backlog = {}, {}, []
    session_prose: Counter[int] = Counter()
    size, event = 0, None
    for event, session, event_type, tool, time, block, start, length in store.history.rows(
        "SELECT id, session, type, tool, time, block, start, length FROM events"
        " WHERE id > ? AND length ORDER BY id LIMIT ?",
        (after, _EVENTS_PER_COMMIT),
    ):
        table = "prose" if PROSE.includes(event_type, tool) else "tools"
        texts[table].append((event, searchable(store.blocks.read(block, start, length))))
        sessions[event], lengths[event] = session, min(length, fulltext.LONGEST_EVENT)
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
            db.set_meta(key, (db.get_meta(key) or 0) + amount)
    fulltext.EVENT_SESSION.add(store, sessions)
    fulltext.EVENT_LENGTH.add(store, lengths)
    fulltext.SESSION_PROSE.add(store, session_prose)
    db.executemany("INSERT INTO backlog (event, time) VALUES (?, ?)", backlog)
    return event


def _index_titles(store: Store, after_revision: int) -> None:
    changed = store.history.rows(
        "SELECT id, title, ended FROM sessions WHERE revision > ? AND title IS NOT NULL"
        " AND events > 0 ORDER BY id",
        (after_revision,),
    )
    fulltext.SESSION_PROSE.add(store, {session: 0 for session, *_ in changed})
    store.search.executemany(
        "INSERT OR REPLACE INTO titles (rowid, text) VALUES (?, ?)",
        [(session, searchable(title.encode())) for session, title, _ in changed],
    )
    store.search.executemany(
        "INSERT OR IGNORE INTO backlog (event, time) VALUES (?, ?)",
        [(-session, ended) for session, _, ended in changed],
    )


def searchable(text: bytes) -> bytes:
    """The text as it is indexed. `getUserById` gains `UserById`, `ById`, `User` and so on."""
    tails = {
        text[tail.start() : tail.end()] for tail in _CAMEL_TAIL.finditer(text.translate(_CLASSES))
    }
    if not text.isascii() and text.translate(None, _NOT_UNSPACED_LEADS):
        text = space_out(text.decode(errors="replace")).encode()
    extra = {word for tail in tails for word in _inner_words(tail)}
    for pattern in _SYMBOL_ENDS:
        extra.update(SYMBOL_NAMES[name.lower().decode()].encode() for name in pattern.findall(text))
    return b" ".join((text, *sorted(extra))) if extra else text


@lru_cache(maxsize=1 << 15)
def _inner_words(tail: bytes) -> tuple[bytes, ...]:
    if len(tail) > _LONGEST_IDENTIFIER:
        return ()
    humps = _HUMP.findall(tail)
    endings = [b"".join(humps[start:]) for start in range(len(humps) - 1)]
    return tuple(word for word in endings + humps if len(word) > 2)
