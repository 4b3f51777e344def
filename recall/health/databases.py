"""Whether the two databases are sound."""

from collections.abc import Iterator

from recall.health.finding import Finding
from recall.paths import abbreviate
from recall.store import integrity
from recall.store.database import Store


def check(store: Store) -> Iterator[Finding]:
    for path, damage, mend in (
        (store.history_path, integrity.history_damage(store), "Restore it from a backup."),
        (store.search_path, integrity.search_damage(store), "Delete it; it is rebuilt."),
    ):
        if damage:
            yield Finding("fault", abbreviate(path), f"damaged: {damage}", mend)
        else:
            yield Finding("ok", abbreviate(path), "sound")
