"""Which session "the last one" is."""

import os
from collections.abc import Sequence
from itertools import count

from recall.errors import RecallError
from recall.filters import Filters
from recall.ingest.own_output import handed_over
from recall.paths import abbreviate
from recall.progress import Observer
from recall.projects import find_repository
from recall.records import Session
from recall.recovery import diffs
from recall.store import events, sessions
from recall.store.database import Store
from recall.store.scope import Scope

_AT_A_TIME = 20


def find(
    store: Store, filters: Filters, observer: Observer, callers: Sequence[Session] = ()
) -> Session:
    """The latest session worth carrying on from, in the filters' project or else this folder's."""
    project = filters.project or (None if filters.session else _project_here(store))
    scope = Scope(store, filters._replace(project=project, conversations_only=True))
    for offset in count(0, _AT_A_TIME):
        found = sessions.recent(store, scope, _AT_A_TIME, offset)
        for session in found:
            if filters.session or (session not in callers and _has_substance(store, session)):
                if not (project or filters.session):
                    place = abbreviate(session.project or "no project")
                    observer.notice(f"not in a repository, so this is the latest anywhere: {place}")
                return session
        if len(found) < _AT_A_TIME:
            break
    where = f" in {abbreviate(project)}" if project else ""
    narrowed = " under these filters" if any(filters._replace(project=None)) else ""
    raise RecallError(
        f"there is no earlier session{where}{narrowed}. "
        "`recall sessions` lists them all, and --repo names another project."
    )


def _project_here(store: Store) -> str | None:
    folder = os.getcwd()
    if repository := find_repository(folder):
        return repository
    # A folder that agents have worked in is a project, git or no git.
    is_general = folder in ("/", os.path.realpath(os.path.expanduser("~")))
    return folder if not is_general and folder in sessions.known_projects(store) else None


def _has_substance(store: Store, session: Session) -> bool:
    """False for a session that was only opened, or only acknowledged a handoff."""
    headings = events.headings(store, session.row)
    prompts = [heading.row for heading in headings if heading.type == "user"]
    if len(prompts) == 1 and handed_over(next(events.in_order(store, prompts)).text):
        return bool(diffs.changed_in(store, session.row))
    return bool(prompts) or any(h.type in ("assistant", "note", "commit") for h in headings)
