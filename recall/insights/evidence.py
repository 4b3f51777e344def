"""What the cited events say of an insight: how often, where and when."""

from collections.abc import Iterable
from typing import NamedTuple

from recall.store import insights, sessions
from recall.store.database import Store


class Occurrence(NamedTuple):
    time: int
    reference: str  # for `recall show`
    session: str
    project: str | None


class Evidence(NamedTuple):
    occurrences: list[Occurrence]  # oldest first

    @property
    def latest(self) -> int:
        return self.occurrences[-1].time if self.occurrences else 0

    @property
    def sessions(self) -> int:
        return len({occurrence.session for occurrence in self.occurrences})

    @property
    def projects(self) -> list[str]:
        return sorted({o.project for o in self.occurrences if o.project})


def of(store: Store, citations: Iterable[str]) -> Evidence:
    """Citations of events that are not stored count for nothing."""
    found = []
    for citation in citations:
        if cited := insights.cited(store, citation):
            session, number, time = cited
            reference = f"{sessions.short_id(store, session)}#{number}"
            project = session.repository or session.project
            found.append(Occurrence(time, reference, session.id, project))
    return Evidence(sorted(found))


def source_of(citation: str) -> str:
    return citation.partition(":")[0]
