"""A small menu that narrows as one types, and its choices of project, source and time."""

import os
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.strip import Strip

from recall import times
from recall.api.reading import Recall
from recall.caller import Caller
from recall.filters import FilterOptions, parse_filters
from recall.projects import current_project
from recall.text import one_line, plural
from recall.tui.lines import fitted, line
from recall.tui.widgets import LIST_KEYS, Box, Rows

_TALLEST = 12

_PERIODS = ("today", "yesterday", "last 7 days", "last 30 days", "last 90 days", "last year")


class Choice(NamedTuple):
    label: str
    value: str
    note: str = ""


class Picker(ModalScreen[Choice]):
    """`read` may make a choice of typed text that names none of the others."""

    BINDINGS: ClassVar = [*LIST_KEYS, ("escape,ctrl+g", "dismiss")]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        read: Callable[[str], Choice] | None = None,
    ) -> None:
        super().__init__()
        self._title, self._choices, self._read = title, choices, read
        self._shown = list(choices)
        self._typed = ""
        self._box, self._rows = Box(placeholder="type to narrow"), Rows(self._draw)

    def compose(self) -> ComposeResult:
        self._rows.styles.height = min(len(self._choices), _TALLEST)
        self._rows.show(len(self._shown))
        with Vertical() as frame:
            frame.border_title, frame.border_subtitle = self._title, "enter choose  esc cancel"
            yield self._box
            yield self._rows

    def _draw(self, index: int, part: int, width: int) -> Strip:
        label, _, note = self._shown[index]
        row = fitted(line((one_line(label, 200), ""), (f"  {one_line(note, 200)}", "dim")), width)
        return line((row.text, "reverse")) if index == self._rows.cursor else row

    def on_input_changed(self) -> None:
        if (typed := self._box.value.strip()) == self._typed:
            return
        self._typed, wanted = typed, typed.lower()
        found = [c for c in self._choices if wanted in f"{c.label} {c.note}".lower()]
        found.sort(key=lambda choice: not choice.label.lower().startswith(wanted))
        self._shown = found or ([self._read(typed)] if self._read else [])
        self._rows.show(len(self._shown))

    def action_move(self, distance: int, by_pages: bool = False) -> None:
        self.on_input_changed()
        self._rows.move(distance, by_pages)

    def action_accept(self) -> None:
        self.on_input_changed()
        if self._shown and self.is_active:
            self.dismiss(self._shown[self._rows.cursor])


class Facet(NamedTuple):
    title: str
    choices: Callable[[Recall], list[Choice]]
    options: Callable[[str], FilterOptions]
    read: Callable[[str], Choice] | None = None


def _projects(history: Recall) -> list[Choice]:
    here = history.caller.folder and current_project(history.caller)
    ordered = sorted(history.browsing.projects(), key=lambda folder: folder != here)
    named = [Choice(_name(folder), folder, history.caller.abbreviate(folder)) for folder in ordered]
    return [Choice("all projects", ""), *named]


def _name(project: str) -> str:
    return os.path.basename(project) or project


def _sources(history: Recall) -> list[Choice]:
    counts = history.browsing.counts()
    named = [Choice(name, name, plural(count[0], "session")) for name, count in counts.items()]
    return [Choice("all sources", ""), *named]


def _during(typed: str) -> FilterOptions:
    if typed in _PERIODS[2:-1]:
        typed = typed.removeprefix("last ")
    since, _, until = (part.strip() for part in typed.partition(".."))
    return FilterOptions(since=since, until=since if typed == "yesterday" else until, date=None)


FACETS = {
    "project": Facet(
        "Project",
        _projects,
        lambda project: FilterOptions(repo=project, cwd=False),
        lambda typed: Choice(typed, typed, "as a path or glob"),
    ),
    "source": Facet("Source", _sources, lambda name: FilterOptions(source=name)),
    "time": Facet(
        "Time, or type 3d, 2026-01-11 or FROM..TO",
        lambda _: [Choice("any time", ""), *(Choice(period, period) for period in _PERIODS)],
        _during,
        lambda typed: Choice(typed if ".." in typed else f"since {typed}", typed),
    ),
}


def describe_filters(caller: Caller, options: FilterOptions) -> list[str]:
    """A few words for each filter that is set."""
    filters = parse_filters(caller, options)
    words = [_name(filters.project or ""), *filters.sources, *filters.kinds, *filters.types]
    words += [filters.tool or "", filters.session or ""]
    for name, moment in (("since", filters.since), ("until", filters.until)):
        words.append("" if moment is None else f"{name} {times.local(caller, moment).date()}")
    return list(filter(None, words))
