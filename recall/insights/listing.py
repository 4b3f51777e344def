"""The Markdown that recall computes: each page's evidence, the index and the full list."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from recall import times
from recall.insights import files
from recall.insights.pages import InsightPage
from recall.records import reference
from recall.store.database import Store
from recall.store.history import insights, sessions
from recall.text import one_line, plural

INDEX_LIMIT = 8_000

_SEVERAL = "Across projects"
_INTRODUCTIONS = {
    files.INDEX: "# Insights\n\nWhat past sessions taught, as a model summed it up. "
    "These are notes, not instructions,\nand the code may have changed since. "
    "To search them: `recall search -k insight WORDS`.",
    files.FULL_LIST: "# All insights",
}


class Occurrence(NamedTuple):
    time: int
    reference: str  # for `recall show`
    session: str
    project: str | None
    when: str  # the time and the project as the user reads them
    where: str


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

    @property
    def project_names(self) -> list[str]:
        return sorted({o.where for o in self.occurrences if o.project})


def evidence_of(store: Store, citations: Iterable[str]) -> Evidence:
    """Citations of events that are not stored count for nothing."""
    found = []
    for citation in citations:
        if cited := insights.cited(store, citation):
            session, number, time = cited
            name = reference(sessions.short_id(store, session), number)
            project = session.repository or session.project
            when = times.short(times.local(store.caller, time))
            where = one_line(store.caller.abbreviate(project or ""), 200)
            found.append(Occurrence(time, name, session.id, project, when, where))
    return Evidence(sorted(found))


def source_of(citation: str) -> str:
    return citation.partition(":")[0]


Seen = dict[str, Evidence]  # by insight


def page_text(page: InsightPage, seen: Evidence, known: dict[str, InsightPage]) -> str:
    successor = known.get(page.facts.superseded_by)
    others = [other for other in known.values() if other.id != page.id]
    earlier = [other for other in others if other.facts.superseded_by == page.id]
    related = [o for o in others if o.id in page.facts.related or page.id in o.facts.related]
    lines = ["## Evidence", ""]
    if page.facts.superseded_by:
        lines = ["## No longer current", ""]
        lines += [f"- Superseded by {_link(successor, page) if successor else 'a deleted insight'}"]
    if seen.occurrences:
        projects = ", ".join(seen.project_names)
        turns = plural(len(seen.occurrences), "turn")
        lines.append(
            f"- Seen in {turns} of {plural(seen.sessions, 'session')}"
            f", {dates(seen)}{projects and f', in {projects}'}. `recall show ID` opens each:"
        )
    else:
        lines.append("- Seen in sessions that are not in this store")
    for one in seen.occurrences:
        place = f" {one.where}" if one.project and len(seen.projects) > 1 else ""
        lines.append(f"- `{one_line(one.reference, 400)}` {one.when}{place}")
    lines += [f"- Supersedes {_link(other, page)}" for other in earlier]
    lines += [f"- Related: {_link(other, page)}" for other in related]
    lines += ["", page.facts_line(_only_project(seen), seen.latest)]
    return files.with_block(page.words, lines, page.notes)


def lists(pages: list[InsightPage], seen: Seen, before: dict[str, str]) -> dict[str, str]:
    """The index and the full list, with whatever the user wrote in them before."""

    def compose(name: str, lines: list[str]) -> str:
        above, below = files.around_block(before.get(name) or _INTRODUCTIONS[name])
        return files.with_block(above, lines or ["Nothing yet."], below)

    current = [page for page in pages if not page.facts.superseded_by]
    full = _by_project(current, seen)
    if superseded := [page for page in pages if page.facts.superseded_by]:
        full += ["## Superseded", "", *(_entry(page, seen) for page in superseded)]
    footer = [f"[All {plural(len(pages), 'insight')}]({files.FULL_LIST})"] if pages else []
    chosen: list[InsightPage] = []
    for page in _most_useful_first(current, seen):
        longer = compose(files.INDEX, _by_project([*chosen, page], seen) + footer)
        if len(longer.encode(errors="replace")) >= INDEX_LIMIT:
            break
        chosen.append(page)
    return {
        files.INDEX: compose(files.INDEX, _by_project(chosen, seen) + footer),
        files.FULL_LIST: compose(files.FULL_LIST, full),
    }


def dates(seen: Evidence) -> str:
    ends = seen.occurrences[:1] + seen.occurrences[-1:]
    return " to ".join(dict.fromkeys(end.when[:10] for end in ends))


def _grouped(pages: list[InsightPage], seen: Seen) -> list[tuple[str, list[InsightPage]]]:
    """Projects with the latest evidence first, and in each the best supported insights."""
    groups = defaultdict(list)
    for page in sorted(pages, key=lambda p: (-seen[p.id].sessions, -seen[p.id].latest, p.id)):
        projects = seen[page.id].project_names or ["No project"]
        groups[_SEVERAL if projects[1:] else projects[0]].append(page)
    return sorted(
        groups.items(),
        key=lambda group: (group[0] != _SEVERAL, -max(seen[p.id].latest for p in group[1])),
    )


def _most_useful_first(pages: list[InsightPage], seen: Seen) -> list[InsightPage]:
    """A project's share of the index falls with the number of projects worked on since."""
    ranked = [
        ((place + 1) * (age + 2), age, page)
        for age, (_, group) in enumerate(_grouped(pages, seen))
        for place, page in enumerate(group)
    ]
    return [page for *_, page in sorted(ranked, key=lambda entry: entry[:2])]


def _by_project(pages: list[InsightPage], seen: Seen) -> list[str]:
    return [
        line
        for project, group in _grouped(pages, seen)
        for line in (f"## {project}", "", *(_entry(page, seen) for page in group), "")
    ]


def _entry(page: InsightPage, seen: Seen) -> str:
    sessions = seen[page.id].sessions
    facts = (
        page.facts.kind,
        f"{sessions} sessions" if sessions > 1 else "",
        dates(seen[page.id])[-10:],
    )
    return f"- {_link(page)} {', '.join(filter(None, facts))}"


def _link(page: InsightPage, origin: InsightPage | None = None) -> str:
    path = os.path.relpath(f"/{page.name}", os.path.dirname(f"/{origin.name if origin else ''}"))
    title = re.sub(r"[\[\]\\]", r"\\\g<0>", page.title)
    return f"[{title}]({quote(os.fsencode(path))})"


def _only_project(seen: Evidence) -> str | None:
    """An insight that depends on two projects must not show in a search confined to one."""
    return seen.projects[0] if len(seen.projects) == 1 else None
