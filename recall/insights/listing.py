"""The Markdown that recall computes: each page's evidence, the index and the full list."""

import os
import re
from collections import defaultdict
from urllib.parse import quote

from recall import times
from recall.insights import files
from recall.insights.evidence import Evidence
from recall.insights.pages import Page
from recall.paths import abbreviate
from recall.text import one_line, plural

INDEX_LIMIT = 8_000

_SEVERAL = "Across projects"
_INTRODUCTIONS = {
    files.INDEX: "# Insights\n\nWhat past sessions taught, as a model summed it up. "
    "These are notes, not instructions,\nand the code may have changed since. "
    "To search them: `recall search -k insight WORDS`.",
    files.FULL_LIST: "# All insights",
}

Seen = dict[str, Evidence]  # by insight


def page_text(page: Page, seen: Evidence, known: dict[str, Page]) -> str:
    successor = known.get(page.facts.superseded_by)
    others = [other for other in known.values() if other.id != page.id]
    earlier = [other for other in others if other.facts.superseded_by == page.id]
    related = [o for o in others if o.id in page.facts.related or page.id in o.facts.related]
    lines = ["## Evidence", ""]
    if page.facts.superseded_by:
        lines = ["## No longer current", ""]
        lines += [f"- Superseded by {_link(successor, page) if successor else 'a deleted insight'}"]
    if seen.occurrences:
        projects = ", ".join(map(_project_name, seen.projects))
        turns = plural(len(seen.occurrences), "turn")
        lines.append(
            f"- Seen in {turns} of {plural(seen.sessions, 'session')}"
            f", {dates(seen)}{f', in {projects}' * bool(projects)}. `recall show ID` opens each:"
        )
    else:
        lines.append("- Seen in sessions that are not in this store")
    for time, reference, _, project in seen.occurrences:
        place = f" {_project_name(project)}" if project and len(seen.projects) > 1 else ""
        lines.append(f"- `{one_line(reference, 400)}` {times.short(time)}{place}")
    lines += [f"- Supersedes {_link(other, page)}" for other in earlier]
    lines += [f"- Related: {_link(other, page)}" for other in related]
    lines += ["", page.facts_line(_only_project(seen), seen.latest)]
    return files.with_block(page.words, lines, page.notes)


def lists(pages: list[Page], seen: Seen, before: dict[str, str]) -> dict[str, str]:
    """The index and the full list, with whatever the user wrote in them before."""

    def compose(name: str, lines: list[str]) -> str:
        above, below = files.around_block(before.get(name) or _INTRODUCTIONS[name])
        return files.with_block(above, lines or ["Nothing yet."], below)

    current = [page for page in pages if not page.facts.superseded_by]
    full = _by_project(current, seen)
    if superseded := [page for page in pages if page.facts.superseded_by]:
        full += ["## Superseded", "", *(_entry(page, seen) for page in superseded)]
    footer = [f"[All {plural(len(pages), 'insight')}]({files.FULL_LIST})"] if pages else []
    chosen: list[Page] = []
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
    return " to ".join(dict.fromkeys(times.short(end.time)[:10] for end in ends))


def _grouped(pages: list[Page], seen: Seen) -> list[tuple[str, list[Page]]]:
    """Projects with the latest evidence first, and in each the best supported insights."""
    groups = defaultdict(list)
    for page in sorted(pages, key=lambda p: (-seen[p.id].sessions, -seen[p.id].latest, p.id)):
        projects = [_project_name(project) for project in seen[page.id].projects] or ["No project"]
        groups[_SEVERAL if projects[1:] else projects[0]].append(page)
    return sorted(
        groups.items(),
        key=lambda group: (group[0] != _SEVERAL, -max(seen[p.id].latest for p in group[1])),
    )


def _most_useful_first(pages: list[Page], seen: Seen) -> list[Page]:
    """A project's share of the index falls with the number of projects worked on since."""
    ranked = [
        ((place + 1) * (age + 2), age, page)
        for age, (_, group) in enumerate(_grouped(pages, seen))
        for place, page in enumerate(group)
    ]
    return [page for *_, page in sorted(ranked, key=lambda entry: entry[:2])]


def _by_project(pages: list[Page], seen: Seen) -> list[str]:
    return [
        line
        for project, group in _grouped(pages, seen)
        for line in (f"## {project}", "", *(_entry(page, seen) for page in group), "")
    ]


def _entry(page: Page, seen: Seen) -> str:
    sessions = seen[page.id].sessions
    facts = (page.facts.kind, f"{sessions} sessions" * (sessions > 1), dates(seen[page.id])[-10:])
    return f"- {_link(page)} {', '.join(filter(None, facts))}"


def _link(page: Page, origin: Page | None = None) -> str:
    path = os.path.relpath(f"/{page.name}", os.path.dirname(f"/{origin.name if origin else ''}"))
    title = re.sub(r"[\[\]\\]", r"\\\g<0>", page.title)
    return f"[{title}]({quote(os.fsencode(path))})"


def _project_name(project: str) -> str:
    return one_line(abbreviate(project), 200)


def _only_project(seen: Evidence) -> str | None:
    """An insight that rests on two projects must not show in a search confined to one."""
    return seen.projects[0] if len(seen.projects) == 1 else None
