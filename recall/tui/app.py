"""The application: its look, and the keys that work everywhere."""

from typing import ClassVar

from textual.app import App
from textual.binding import Binding

from recall.agents.resume import Resumption
from recall.filters import Filters
from recall.search.query import MAX_QUERY_LENGTH
from recall.text import one_line
from recall.tui.finder import Finder
from recall.tui.listing import PAGE, Request, fetch


class Browser(App[Resumption]):
    """Ends with the session to resume, if one was chosen."""

    TITLE = "recall"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar = [
        Binding("ctrl+c", "quit", priority=True),
        Binding("ctrl+z", "suspend_process"),
    ]
    CSS = """
    Screen { background: ansi_default; color: ansi_default; overflow: hidden; }
    Lines { height: auto; }
    Horizontal { height: 1; }
    #prompt { width: 2; }
    Box, Box:focus { width: 1fr; background: ansi_default; background-tint: transparent; }
    Box:ansi > .input--cursor, Box:ansi > .input--selection {
        background: ansi_default; color: ansi_default; text-style: reverse;
    }
    #panes, Conversation { height: 1fr; }
    #panes > Rows { height: 45%; }
    .wide #panes { layout: horizontal; }
    .wide #panes > Rows { width: 50%; height: 100%; }
    .wide #panes > Vertical { border-left: solid ansi_bright_black; }
    Reader > Box { margin-left: 1; }
    Picker, Picker:ansi { align: center middle; background: transparent; }
    Picker > Vertical {
        width: 72; max-width: 100%; height: auto; max-height: 100%;
        border: round ansi_magenta; background: ansi_default;
    }
    Picker Box { margin-left: 2; }
    """

    def __init__(self, text: str, filters: Filters) -> None:
        super().__init__(ansi_color=True)
        self._request = Request(one_line(text, MAX_QUERY_LENGTH), filters)
        # Here, so that a wrong filter or a broken store is an ordinary error of the command.
        self._first = fetch(self._request, PAGE)

    def get_default_screen(self) -> Finder:
        self.finder = Finder(self._request, self._first)
        return self.finder
