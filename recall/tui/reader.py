"""The whole of one session, with the keys of a pager."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.strip import Strip

from recall.search.spelling import Terms
from recall.text import one_line
from recall.tui.document import Document
from recall.tui.lines import fitted, line
from recall.tui.session_screen import SESSION_KEYS, SessionScreen, facts
from recall.tui.widgets import Box, Lines, hints


class ReaderScreen(SessionScreen[bool]):
    """Ends with True if the related sessions are wanted."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar = [
        *SESSION_KEYS,
        ("escape,q,ctrl+g", "back"),
        ("enter", "accept"),
        ("down,j,ctrl+n", "scroll(1)"),
        ("up,k,ctrl+p", "scroll(-1)"),
        ("pagedown,space,f", "page(1)"),
        ("pageup,b", "page(-1)"),
        ("d", "page(0.5)"),
        ("u", "page(-0.5)"),
        ("home,g", "document('go_to', 0, 0)"),
        ("end,G", "document('go_to_end')"),
        ("tab,J", "document('step', 1)"),
        ("shift+tab,K", "document('step', -1)"),
        ("n", "match(1)"),
        ("N,p", "match(-1)"),
        ("slash", "ask"),
        ("t", "document('toggle_all')"),
        ("y", "copy"),
    ]

    def __init__(self, document: Document) -> None:
        super().__init__(document.history)
        self.document = self.conversation.document = document
        self._header = Lines(self._draw_header)
        self._box = Box(placeholder="find in this session")
        self._box.display = False
        self._finding = self.lane()

    def compose(self) -> ComposeResult:
        yield self._header
        yield self.conversation
        yield self._box
        yield self.message_line
        yield hints(
            ("n/N", "match"), ("/", "find"), ("tab", "next"), ("enter", "fold"), ("t", "fold all"),
            ("^O", "resume"), ("^Y", "copy"), ("^L", "related"), ("esc", "back"),
        )  # fmt: skip

    def on_mount(self) -> None:
        terms = self.document.terms
        self._finding.run(lambda: (terms, self.document.find(terms)), self._found)

    def _draw_header(self, width: int) -> list[Strip]:
        document = self.document
        place = f"{100 * (document.current + 1) // len(document.headings)}%"
        if document.current in document.matches:
            at = document.matches.index(document.current) + 1
            place = f"match {at:,}/{len(document.matches):,}  {place}"
        title = line((f" {one_line(document.session.title, 300)}", "bold reverse"))
        title = line((fitted(title, width - len(place) - 3).text, "bold reverse"))
        name = line((f" {one_line(document.session.id, 200)}", "dim"))
        return [title + line((f"  {place} ", "reverse")), facts(document) + name]

    def on_conversation_moved(self) -> None:
        self._header.refresh()

    def _found(self, found: tuple[Terms, list[int]]) -> None:
        self.document.terms, self.document.matches = found
        self.conversation.redraw()

    def _find(self, text: str) -> tuple[Terms, list[int]]:
        _, terms = self.history.browsing.complete(text)
        return terms, self.document.find(terms)

    def _found_anew(self, found: tuple[Terms, list[int]]) -> None:
        self._found(found)
        self.action_match(1)

    def action_ask(self) -> None:
        self._box.value, self._box.display = "", True
        self.set_focus(self._box)

    def _close_box(self) -> None:
        self._box.display = False
        self.set_focus(None)

    def action_accept(self) -> None:
        if self._box.display:
            self._close_box()
            self._finding.run(partial(self._find, self._box.value), self._found_anew)
        else:
            self.action_document("toggle")

    def action_back(self) -> None:
        if self._box.display:
            self._close_box()
        elif self.is_active:
            self.dismiss(False)

    def action_related(self) -> None:
        if self.is_active:
            self.dismiss(True)

    def action_scroll(self, distance: int) -> None:
        self.conversation.move(distance)

    def action_page(self, pages: float) -> None:
        self.conversation.move(int(pages * (self.document.height - 1)))

    def action_match(self, direction: int) -> None:
        if not self.document.matches and not self._finding.is_busy:
            self.refuse("no words match in this session. Press / to look for others.")
        self.action_document("step_to_match", direction)

    def action_document(self, method: str, *arguments: int) -> None:
        getattr(self.document, method)(*arguments)
        self.conversation.redraw()
