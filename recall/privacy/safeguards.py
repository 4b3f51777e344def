"""What must hold before anything new is stored."""

import apsw

from recall import settings
from recall.errors import BusyError
from recall.progress import Observer
from recall.store import wiping
from recall.store.database import Store


def before_indexing(store: Store, observer: Observer) -> None:
    """Needs the index lock."""
    if settings.get_texts("redact.patterns"):
        from recall.ingest.redaction import user_patterns

        user_patterns()  # a bad one stops the run here, rather than failing on each file
    finish_wiping(store, observer)


def finish_wiping(store: Store, observer: Observer) -> bool:
    """Returns whether no trace of removed text is left. Needs the index lock."""
    try:
        wiping.finish(store, observer)
    except (BusyError, apsw.BusyError, apsw.FullError, apsw.IOError) as error:
        observer.notice(
            f"removed text is hidden, but not yet wiped from the disk ({error}). "
            "`recall index` tries again."
        )
        return False
    return True
