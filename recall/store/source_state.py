"""What the store remembers about sources between runs."""

from recall.store.connection import column, get_meta, rows, set_meta, transaction
from recall.store.database import Store


def locations(store: Store, source: str) -> list[str]:
    return column(store.history, "SELECT path FROM locations WHERE source = ?", (source,))


def add_location(store: Store, source: str, path: str) -> None:
    store.history.execute("INSERT OR IGNORE INTO locations VALUES (?, ?)", (source, path))


def set_resume_templates(store: Store, templates: dict[str, str | None]) -> None:
    if dict(rows(store.history, "SELECT name, resume FROM sources")) != templates:
        with transaction(store.history):
            store.history.execute("DELETE FROM sources")
            store.history.executemany("INSERT INTO sources VALUES (?, ?)", templates.items())


def recollect(store: Store, name: str) -> bytes | None:
    """Something worked out on an earlier run that can be worked out again."""
    kept: bytes | None = get_meta(store.history, f"cache:{name}")
    return kept


def keep(store: Store, name: str, data: bytes | None) -> None:
    set_meta(store.history, f"cache:{name}", data)


def take_request_to_read_again(store: Store) -> bool:
    store.history.execute("DELETE FROM meta WHERE key = 'read_again'")
    return bool(store.history.changes())
