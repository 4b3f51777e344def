"""A small menu that narrows as one types."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.strip import Strip

from recall.text import one_line
from recall.tui.lines import fitted, line
from recall.tui.widgets import LIST_KEYS, Box, Rows

_TALLEST = 12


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
