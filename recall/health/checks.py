"""All of `recall doctor`'s checks, in order."""

from contextlib import suppress

from recall import locks
from recall.errors import BusyError, RecallError
from recall.health import background, databases, meaning, privacy, sources, synthesis
from recall.health.finding import Finding
from recall.ingest import indexing
from recall.progress import Observer
from recall.store.connection import DAMAGE
from recall.store.database import Store

_WAIT_SECONDS = 5


def run_all(observer: Observer, may_fix: bool = False) -> list[Finding]:
    try:
        opened = Store()
    except RecallError as error:
        if not isinstance(error.__cause__, DAMAGE):
            raise
        return [databases.damaged_history(str(error.__cause__))]
    with opened as store:
        findings = list(databases.check(store, may_fix, observer))
        if any(finding.level == "fault" for finding in findings):
            return findings
        if store.writable:
            with suppress(BusyError), locks.hold("index", _WAIT_SECONDS):
                indexing.run(store, indexing.Request(thorough=True), observer)
        findings += sources.check(store, indexing.installed_plugins(store))
        findings += meaning.check(store)
        findings += privacy.check(store)
    return [*findings, *background.check(), *synthesis.check()]
