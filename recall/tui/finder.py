"""The application and its first screen: the query, the list and a preview."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.strip import Strip

from recall.agents.resume import Resumption
from recall.api.reading import Recall
from recall.caller import Caller
from recall.errors import RecallError
from recall.filters import FilterOptions, pinned
from recall.search.query import MAX_QUERY_LENGTH
from recall.search.spelling import Terms
from recall.text import one_line, plural
from recall.tui import listing, picker
from recall.tui.document import Document
from recall.tui.lanes import Lane
from recall.tui.lines import fitted, line, wrapped
from recall.tui.listing import PAGE, ListEntry, Listing, ListQuery, fetch
from recall.tui.picker import Choice, Picker
from recall.tui.reader import ReaderScreen
from recall.tui.session_screen import SESSION_KEYS, SessionScreen, facts
from recall.tui.widgets import LIST_KEYS, Box, Lines, Rows, hints

_PAUSE_SECONDS = 0.2  # in typing, before the slower search by meaning
_PREVIEW_SECONDS = 0.03  # lets the list be drawn first
_PROGRESS_SECONDS = 0.5


class Finder(SessionScreen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar = [
        *LIST_KEYS,
        *SESSION_KEYS,
        ("escape,ctrl+g", "back"),
        ("shift+down", "scroll_preview(1)"),
        ("shift+up", "scroll_preview(-1)"),
        ("ctrl+r", "narrow('project')"),
        ("ctrl+s", "narrow('source')"),
        ("ctrl+t", "narrow('time')"),
    ]

    def __init__(self, history: Recall, request: ListQuery, found: Listing) -> None:
        super().__init__(history)
        self.box = Box("search by words or by meaning")
        self.rows = Rows(self._draw_entry)
        self.request, self.listing = request, found
        self.has_begun = False  # the work that waits for the first screen to be drawn
        self._limit = PAGE
        self._trail: list[tuple[ListQuery, Listing, int]] = []  # where Esc leads back to
        self._previewed: tuple[ListEntry, Terms] | None = None
        self._waiting: list[Callable[[], None]] = []  # keys that were faster than the results
        self._stored = (0, 0)
        self._progress = self._trouble = ""
        self._status = Lines(self._draw_status, id="status")
        self._caption = Lines(self._draw_caption)
        self._words = Lane(self, self._refused)
        self._meaning, self._preview = self.lane(), Lane(self, self._not_previewed)
        self._indexing, self._counting = self.lane(), self.lane()
        self.lanes += [self._words, self._preview]

    def compose(self) -> ComposeResult:
        yield Horizontal(Lines(lambda _: [line(("> ", "bold magenta"))], id="prompt"), self.box)
        yield self._status
        yield Container(self.rows, Vertical(self._caption, self.conversation), id="panes")
        yield self.message_line
        yield hints(
            ("enter", "read"), ("^O", "resume"), ("^Y", "copy"), ("^L", "related"),
            ("^R", "project"), ("^S", "source"), ("^T", "time"), ("⇧↑↓", "preview"),
            ("esc", "quit"),
        )  # fmt: skip

    def on_mount(self) -> None:
        self.box.insert_text_at_cursor(self.request.text)
        self._fill(self.listing, 0)
        self.call_after_refresh(self._begin)

    def _begin(self) -> None:
        self.has_begun = True
        if not self._words.is_busy:
            self._listed(self.listing, self.rows.cursor)
        self._indexing.run(self.history.browsing.catch_up, self._caught_up, after=_PAUSE_SECONDS)
        self._counting.run(self._count, self._counted_first)

    @property
    def selected(self) -> ListEntry | None:
        return self.listing.entries[self.rows.cursor] if self.listing.entries else None

    # The list

    def on_input_changed(self) -> None:
        if self.box.value != self.request.text:
            self._trail.clear()
            self._ask(ListQuery(self.box.value, self.request.filters))

    def _ask(self, request: ListQuery) -> None:
        self.request, self._limit = request, PAGE
        self._meaning.cancel()
        self._preview.cancel()
        self._previewed = None
        self._words.run(partial(listing.fetch, self.history, request, PAGE), self._listed)

    def _listed(self, found: Listing, cursor: int = 0) -> None:
        self._fill(found, cursor)
        if self.request.text.strip() and not self.request.related_to:
            job = partial(listing.fetch, self.history, self.request, self._limit, by_meaning=True)
            self._meaning.run(job, self._joined, after=_PAUSE_SECONDS)
        self._follow()

    def _refused(self, reason: str) -> None:
        self._fill(Listing([], notice=reason), 0)
        self._follow()

    def _fill(self, found: Listing, cursor: int) -> None:
        self.listing = found
        has_details = any(entry.detail for entry in found.entries)
        self.rows.show(len(found.entries), cursor, 1 + has_details)
        self._status.refresh(layout=bool(self._trouble))

    def _joined(self, found: Listing) -> None:
        merged = listing.joined(self.listing.entries, self.rows.cursor + 1, found.entries)
        self._fill(found._replace(entries=merged), self.rows.cursor)
        self._follow()

    def _extended(self, found: Listing) -> None:
        shown = self.listing.entries
        merged = listing.joined(shown, len(shown), found.entries)
        self._fill(self.listing._replace(entries=merged, has_more=found.has_more), self.rows.cursor)
        self._follow()

    def on_rows_moved(self) -> None:
        self._follow()

    def _follow(self) -> None:
        """Keep the preview, and the supply of entries, up with the cursor."""
        if self._words.is_busy:
            return
        is_near_end = self.rows.cursor + self.rows.page >= self.rows.count
        if self.listing.has_more and is_near_end and not self._meaning.is_busy:
            self._limit *= 2
            job = partial(listing.fetch, self.history, self.request, self._limit, by_meaning=True)
            self._meaning.run(job, self._extended)
        entry = self.selected
        if not entry:
            self._preview.cancel()
            self._previewed = None
            self._show(None)
        elif (entry, self.listing.terms) != self._previewed:
            self._previewed = (entry, self.listing.terms)
            opening = partial(_opened, self.history, *self._previewed, *self.conversation.room)
            self._preview.run(opening, self._show, after=_PREVIEW_SECONDS)
        self._act_on_waiting_keys()

    def _show(self, document: Document | None) -> None:
        self.conversation.show(document)
        self._caption.refresh()
        self._act_on_waiting_keys()

    def _not_previewed(self, reason: str) -> None:
        self._show(None)
        self.refuse(reason)

    # Indexing

    def _count(self) -> tuple[int, int]:
        """The numbers of sessions and of events."""
        counts = self.history.browsing.counts().values()
        return sum(sessions for sessions, _, _ in counts), sum(events for _, events, _ in counts)

    def _counted_first(self, stored: tuple[int, int]) -> None:
        self._stored = stored
        if self._indexing.is_busy:
            self._counting.run(self._count, self._counted, after=_PROGRESS_SECONDS)

    def _caught_up(self, trouble: list[str]) -> None:
        self._trouble = "; ".join(trouble)
        self._status.refresh(layout=True)
        self._counting.run(self._count, self._counted)

    def _counted(self, stored: tuple[int, int]) -> None:
        if self._words.is_busy:  # with a search that may have started too early
            self._counting.run(self._count, self._counted, after=_PROGRESS_SECONDS)
            return
        # The last words reach the index after the last events are counted.
        may_lack_words = not self._indexing.is_busy and (self._progress or not self.selected)
        is_news = stored != self._stored or may_lack_words
        self._progress = (
            f"indexing… {plural(stored[0], 'session')}" if self._indexing.is_busy else ""
        )
        self._status.refresh()
        self._counted_first(stored)
        if is_news:
            self._meaning.cancel()
            self._words.run(
                partial(listing.fetch, self.history, self.request, self._limit), self._renewed
            )

    def _renewed(self, found: Listing) -> None:
        """Newer history takes its place in the list. A cursor that was moved keeps its entry."""
        entry, rows = self.selected, [entry.session.id for entry in found.entries]
        is_untouched = self.is_active and not (self.rows.cursor or self.request.text)
        if not entry or is_untouched:
            self._listed(found)
        elif entry.session.id in rows:
            self._listed(found, rows.index(entry.session.id))
        else:
            self._listed(found._replace(entries=[*found.entries, entry]), len(rows))

    # Keys

    def _in_turn(self, action: Callable[[], None]) -> None:
        """Act on the results of all that was typed before this key, not on older ones."""
        self.on_input_changed()
        self._waiting.append(action)
        self._follow()

    def _act_on_waiting_keys(self) -> None:
        while self._waiting and not (self._words.is_busy or self._preview.is_busy):
            action = self._waiting.pop(0)
            if self.is_active:
                action()

    def action_move(self, distance: int, by_pages: bool = False) -> None:
        def move() -> None:
            self.rows.move(distance, by_pages)
            self._follow()

        self.on_input_changed()
        if self._words.is_busy or self._waiting:
            self._in_turn(move)
        else:
            move()

    def action_accept(self) -> None:
        self._in_turn(self._read)

    def action_resume(self) -> None:
        self._in_turn(super().action_resume)

    def action_copy(self) -> None:
        self._in_turn(super().action_copy)

    def action_related(self) -> None:
        self._in_turn(self._relate)

    def _read(self) -> None:
        def returned(wants_related: bool | None) -> None:
            self.conversation.redraw()
            if wants_related:
                self._relate()

        if document := self.conversation.document:
            self.app.push_screen(ReaderScreen(document), returned)

    def _relate(self) -> None:
        if entry := self.selected:
            self._trail.append((self.request, self.listing, self.rows.cursor))
            self._ask(self.request._replace(related_to=entry.session))

    def action_back(self) -> None:
        if not self._trail:
            self.app.exit()
            return
        request, found, cursor = self._trail.pop()
        if request.filters != self.request.filters:
            self._ask(request._replace(filters=self.request.filters))
            return
        self.request = request
        self._words.cancel()
        self._meaning.cancel()
        self._fill(found, cursor)
        self._follow()

    def action_scroll_preview(self, direction: int) -> None:
        self.conversation.move(direction * max(1, self.conversation.size.height // 3))

    def action_narrow(self, name: str) -> None:
        facet = picker.FACETS[name]

        def chosen(choice: Choice | None) -> None:
            if choice:
                try:
                    wanted = self.request.filters | facet.options(choice.value)
                    filters = pinned(self.history.caller, wanted)
                except RecallError as error:
                    return self.refuse(str(error))
                self._ask(self.request._replace(filters=filters))
            return None

        self.app.push_screen(Picker(facet.title, facet.choices(self.history), facet.read), chosen)

    # Drawing

    def _draw_entry(self, index: int, part: int, width: int) -> Strip:
        entry, terms = self.listing.entries[index], self.listing.terms
        if part:
            return listing.detail(entry, terms, width)
        return listing.headline(entry, terms, width, index == self.rows.cursor)

    def _draw_status(self, width: int) -> list[Strip]:
        found, request = self.listing, self.request
        count = (
            f"{len(found.entries)}{'+' if found.has_more else ''}" if found.entries else "nothing"
        )
        if request.related_to:
            what = f"related to “{one_line(request.related_to.title, 30)}” (esc goes back)"
        else:
            what = "found" if request.text.strip() else "recent"
        status = line(
            (f"  {count} {what} ", "dim"),
            *(
                (f"[{one_line(words, 40)}] ", "cyan")
                for words in picker.describe_filters(self.history.caller, request.filters)
            ),
            (self._progress and f" {self._progress} ", "magenta"),
            (found.notice and f" {one_line(found.notice, 300)} ", "dim italic"),
        )
        trouble = wrapped(self._trouble, max(width - 3, 1)) if self._trouble else []
        return [_ruled(status, width), *(line(("  ", "")) + row for row in trouble)]

    def _draw_caption(self, width: int) -> list[Strip]:
        document = self.conversation.document
        return [_ruled(line(("─", "dim")) + facts(document), width) if document else line()]


def _ruled(start: Strip, width: int) -> Strip:
    return fitted(start + line(("─" * (width - start.cell_length), "dim")), width)


def _opened(history: Recall, entry: ListEntry, terms: Terms, width: int, height: int) -> Document:
    document = Document(history, entry.session, terms, width, height)
    document.open_at(entry.event)
    return document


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
    ReaderScreen > Box { margin-left: 1; }
    Picker, Picker:ansi { align: center middle; background: transparent; }
    Picker > Vertical {
        width: 72; max-width: 100%; height: auto; max-height: 100%;
        border: round ansi_magenta; background: ansi_default;
    }
    Picker Box { margin-left: 2; }
    """

    def __init__(self, caller: Caller, text: str, filters: FilterOptions) -> None:
        super().__init__(ansi_color=True)
        self._history = Recall(caller=caller, refresh="never")  # the finder catches up meanwhile
        self._request = ListQuery(one_line(text, MAX_QUERY_LENGTH), filters)
        # Here, so that a wrong filter or a broken store is an ordinary error of the command.
        self._first = fetch(self._history, self._request, PAGE)

    def get_default_screen(self) -> Finder:
        self.finder = Finder(self._history, self._request, self._first)
        return self.finder
