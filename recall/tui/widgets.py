"""The parts of a screen. They draw lines of text, so nothing stored is ever read as markup."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from recall.search.query import MAX_QUERY_LENGTH
from recall.text import sanitise
from recall.tui.document import Document
from recall.tui.lines import fitted, highlighted, line

_WHEEL_LINES = 3
_BAR = line(("▌", "magenta"), (" ", ""))
_NO_BAR = line(("  ", ""))

LIST_KEYS: list[BindingType] = [
    ("down,ctrl+n,ctrl+j,tab", "move(1)"),
    ("up,ctrl+p,ctrl+k,shift+tab", "move(-1)"),
    ("pagedown", "move(1, True)"),
    ("pageup", "move(-1, True)"),
    ("enter", "accept"),
]


class Box(Input):
    """A line to type in, with the keys of a shell. The screen's own keys come first."""

    BINDINGS: ClassVar = [
        Binding("ctrl+b", "cursor_left"),
        Binding("ctrl+f", "cursor_right"),
        Binding("alt+b,alt+left", "cursor_left_word"),
        Binding("alt+f,alt+right", "cursor_right_word"),
        Binding("alt+backspace", "delete_left_word"),
    ]

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, select_on_focus=False)
        self.compact = True
        self.cursor_blink = False

    async def on_key(self, event: events.Key) -> None:
        # Textual acts on a bound key only after later letters, which garbles fast typing.
        if event.is_printable:
            return
        screen = self.screen
        own = [b for b in Binding.make_bindings(screen.BINDINGS) if b.key == event.key]
        if own or (active := screen.active_bindings.get(event.key)):
            event.stop()
            event.prevent_default()
            if own:
                await self.app.run_action(own[0].action, screen)
            elif active:
                await self.app.run_action(active.binding.action, active.node)

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(sanitise(event.text).split())[:MAX_QUERY_LENGTH]


class Lines(Widget):
    """Shows what a function gives for its width."""

    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], Sequence[Strip]], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._draw(width))

    def render_line(self, y: int) -> Strip:
        rows = self._draw(self.size.width)
        return fitted(rows[y] if y < len(rows) else line(), self.size.width)


def hints(*keys: tuple[str, str]) -> Lines:
    """A footer that takes a second line rather than hide a key."""

    def draw(width: int) -> list[Strip]:
        rows = [line()]
        for key, action in keys:
            hint = line((f" {key}", "bold"), (f" {action} ", "dim"))
            if rows[-1].cell_length + hint.cell_length - 1 > width:
                rows.append(line())
            rows[-1] += hint
        return [row.crop(0, width) for row in rows]

    return Lines(draw)


class Rows(Widget):
    """A list with a cursor. `draw` gives a line of an item, and is asked only for those seen."""

    ALLOW_SELECT = False

    class Moved(Message):
        pass

    def __init__(self, draw: Callable[[int, int, int], Strip]) -> None:
        super().__init__()
        self._draw = draw
        self.count = self.cursor = self._first = 0
        self._lines_each = 1

    @property
    def page(self) -> int:
        return max(1, self.size.height // self._lines_each)

    def show(self, count: int, cursor: int = 0, lines_each: int = 1) -> None:
        self.count, self._lines_each = count, lines_each
        self._place(cursor)

    def move(self, distance: int, by_pages: bool = False) -> None:
        self._place(self.cursor + distance * (self.page if by_pages else 1))
        self.post_message(self.Moved())

    def _place(self, cursor: int) -> None:
        self.cursor = max(0, min(cursor, self.count - 1))
        self._first = max(min(self._first, self.cursor), self.cursor - self.page + 1)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index, part = divmod(y + self._first * self._lines_each, self._lines_each)
        width = self.size.width
        if index >= self.count:
            return fitted(line(), width)
        bar = _BAR if index == self.cursor else _NO_BAR
        return fitted(bar + self._draw(index, part, width - bar.cell_length), width)

    def on_resize(self) -> None:
        self._place(self.cursor)

    async def on_click(self, event: events.Click) -> None:
        self.move(self._first + event.y // self._lines_each - self.cursor)
        if event.chain == 2:
            await self.run_action("screen.accept")

    def on_mouse_scroll_down(self) -> None:
        self.move(1)

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)


class Conversation(Widget):
    ALLOW_SELECT = False

    class Moved(Message):
        pass

    document: Document | None = None
    _rows: Sequence[Strip] = ()

    @property
    def room(self) -> tuple[int, int]:
        """The width and height that a document has here."""
        return self.size.width - _BAR.cell_length - 1, self.size.height

    def show(self, document: Document | None) -> None:
        self.document = document
        self.redraw()

    def redraw(self) -> None:
        self._rows = []
        if (document := self.document) and self.size:
            document.resize(*self.room)
            for index, number in document.window():
                row = document.lines(index)[number]
                is_gap = not row and number == len(document.lines(index)) - 1
                bar = _BAR if index == document.current and not is_gap else _NO_BAR
                self._rows.append(bar + highlighted(row, document.terms))
        self.refresh()
        self.post_message(self.Moved())

    def move(self, distance: int) -> None:
        if self.document:
            self.document.scroll(distance)
            self.redraw()

    def render_line(self, y: int) -> Strip:
        return fitted(self._rows[y] if y < len(self._rows) else line(), self.size.width)

    def on_resize(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if self.document and event.y < len(window := self.document.window()):
            self.document.current = window[event.y][0]
            if window[event.y][1] == 0:
                self.document.toggle()
            self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.move(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.move(-_WHEEL_LINES)
