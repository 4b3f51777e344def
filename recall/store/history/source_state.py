"""What the store remembers about sources between runs."""

from typing import Any

from recall.store.database import Store


def locations(store: Store, source: str) -> list[str]:
    return store.history.column("SELECT path FROM locations WHERE source = ?", (source,))


def add_location(store: Store, source: str, path: str) -> None:
    store.history.execute("INSERT OR IGNORE INTO locations VALUES (?, ?)", (source, path))


def remove_location(store: Store, source: str, path: str) -> None:
    store.history.execute("DELETE FROM locations WHERE source = ? AND path = ?", (source, path))


def switches(store: Store) -> dict[str, bool]:
    """The sources that the user has turned on or off."""
    return {name: bool(is_on) for name, is_on in _choices(store, "switch").items()}


def replacements(store: Store) -> dict[str, str]:
    """By source: the name of the user's file that takes the bundled plugin's place."""
    return _choices(store, "replacement")


def choose(store: Store, kind: str, source: str, choice: bool | str | None) -> None:
    """Set a source's `switch` or `replacement`."""
    store.history.set_meta(f"{kind}:{source}", choice)


def _choices(store: Store, kind: str) -> dict[str, Any]:
    found = store.history.execute(
        "SELECT substr(key, length(?1) + 2), value FROM meta"
        " WHERE key > ?1 || ':' AND key < ?1 || ';' AND value IS NOT NULL",
        (kind,),
    )
    return dict(found.fetchall())  # type: ignore[arg-type]


def worked_in(store: Store) -> list[str]:
    """The known projects: the folders and repositories of conversations."""
    pairs = store.history.execute(
        "SELECT DISTINCT project, repository FROM sessions WHERE kind = 'session' AND events > 0"
        # An imported backup must not choose where recall reads, or runs git.
        " AND id IN (SELECT session FROM session_units JOIN units u ON u.id = unit"
        "  WHERE reader >= 0)"
    )
    return sorted({str(folder) for pair in pairs for folder in pair if str(folder)[:1] == "/"})


def set_resume_templates(store: Store, templates: dict[str, str | None]) -> None:
    if dict(store.history.rows("SELECT name, resume FROM sources")) != templates:
        with store.history.transaction():
            store.history.execute("DELETE FROM sources")
            store.history.executemany("INSERT INTO sources VALUES (?, ?)", templates.items())


def cached(store: Store, name: str) -> bytes | None:
    """Something worked out on an earlier run that can be worked out again."""
    kept: bytes | None = store.history.get_meta(f"cache:{name}")
    return kept


def set_cached(store: Store, name: str, data: bytes | None) -> None:
    store.history.set_meta(f"cache:{name}", data)


def take_request_to_read_again(store: Store) -> bool:
    store.history.execute("DELETE FROM meta WHERE key = 'read_again'")
    return bool(store.history.changes())
