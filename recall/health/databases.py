"""Whether the two databases are sound."""

from collections.abc import Iterator

from recall import locks
from recall.health.finding import Finding
from recall.paths import abbreviate, data_path
from recall.progress import Observer
from recall.store import integrity, keyword_index
from recall.store.database import Store


def check(store: Store, may_fix: bool, observer: Observer) -> Iterator[Finding]:
    if damage := integrity.history_damage(store):
        yield damaged_history(damage)
        return
    yield Finding("ok", abbreviate(store.history_path), "sound")
    subject = abbreviate(store.search_path)
    damage = integrity.search_damage(store)
    if not damage:
        yield Finding("ok", subject, "sound")
    elif may_fix:
        store.require_writable()
        with locks.hold("index"):
            store.discard_search()
            keyword_index.catch_up(store, observer)
        yield Finding("ok", subject, f"rebuilt; it was damaged: {damage}")
    else:
        yield Finding("fault", subject, f"damaged: {damage}", "`recall doctor --fix` rebuilds it.")


def damaged_history(damage: str) -> Finding:
    return Finding(
        "fault",
        abbreviate(data_path("history.db")),
        f"damaged, and left as it is: {damage}",
        "Move it and any history.db-wal to another folder. Then `recall import --from` it, "
        "which saves what can be read, and your latest backup.",
    )
