"""A session seen through a window. Only the events in the window are read and laid out."""

from collections.abc import Iterator
from itertools import islice

from textual.strip import Strip

from recall.api.reading import Recall
from recall.errors import RecallError
from recall.records import MESSAGES
from recall.results import Event, Session
from recall.search.spelling import Terms
from recall.tui.lines import line, wrapped

Place = tuple[int, int]  # an event's position in the session, and one of its lines

_NARROWEST = 12
_LEAD = 3  # lines above a match
_EVENTS_READ_TOGETHER = 32


class Document:
    def __init__(
        self, history: Recall, session: Session, terms: Terms, width: int, height: int
    ) -> None:
        self.history = history
        self.session = session
        self.terms = terms
        self.headings = history.browsing.headings(session)
        if not self.headings:
            raise RecallError(f"{session.id} has just been purged.")
        self.width, self.height = max(width, _NARROWEST), max(height, 1)
        self.top: Place = (0, 0)
        self.current = 0  # the event that keys act on
        self.matches: list[int] = []
        self._opens_all = False
        self._toggled: set[int] = set()
        self._passing: int | None = None  # open only while it is the match being looked at
        self._events: dict[int, Event] = {}
        self._laid_out: dict[tuple[int, bool], list[Strip]] = {}

    def resize(self, width: int, height: int) -> None:
        self.height = max(height, 1)
        if max(width, _NARROWEST) != self.width:
            self.width = max(width, _NARROWEST)
            self._laid_out.clear()
            self.go_to(self.current)
        self.scroll(0)

    def event(self, index: int) -> Event | None:
        """None if it has been purged since the session was opened."""
        row = self.headings[index].row
        if row not in self._events:
            start = index - index % _EVENTS_READ_TOGETHER
            near = self.headings[start : start + _EVENTS_READ_TOGETHER]
            self._events |= self.history.browsing.events(near)
        return self._events.get(row)

    def lines(self, index: int) -> list[Strip]:
        key = (index, self._is_open(index))
        if key not in self._laid_out:
            from recall.tui.events import render  # with Markdown: after the first screen

            try:
                event = self.event(index)
                body = (
                    render(self.history, self.headings[index], event, self.width, key[1])
                    if event
                    else [line()]
                )
            except RecallError as error:
                body = wrapped(str(error), self.width, "red")
            pair = self.headings[index : index + 2]
            has_gap = len(pair) == 2 and any(heading in MESSAGES for heading in pair)
            self._laid_out[key] = [*body, line()] if has_gap else body
        return self._laid_out[key]

    def _is_open(self, index: int) -> bool:
        is_open = index == self._passing or self._opens_all != (index in self._toggled)
        return is_open and self.headings[index] not in MESSAGES

    def window(self) -> list[Place]:
        return list(islice(self._onwards(self.top), self.height))

    def _onwards(self, place: Place) -> Iterator[Place]:
        for index in range(place[0], len(self.headings)):
            first = place[1] if index == place[0] else 0
            yield from ((index, number) for number in range(first, len(self.lines(index))))

    def _moved(self, place: Place, distance: int) -> Place:
        index, number = place[0], min(place[1], len(self.lines(place[0])) - 1) + distance
        while number < 0 and index:
            index -= 1
            number += len(self.lines(index))
        while number >= len(self.lines(index)) and index + 1 < len(self.headings):
            number -= len(self.lines(index))
            index += 1
        return index, max(0, min(number, len(self.lines(index)) - 1))

    def scroll(self, distance: int) -> None:
        self.top = self._moved(self.top, distance)
        self.top = self._moved(self.top, len(self.window()) - self.height)
        self.current = max(self.top[0], min(self.current, self.window()[-1][0]))

    def go_to(self, index: int, number: int | None = None) -> None:
        """Show a line of an event; by default the one that holds most of the query."""
        if number is None:
            rows = self.lines(index) if self.terms.text else [line()]
            variety = [self._variety(row.text) for row in rows]
            number = variety.index(max(variety))
        self.current = index
        if number < self.height // 2:  # the event's heading fits too
            self.top = self._moved((index, 0), -min(self.height // 5, _LEAD * 2))
        else:
            self.top = self._moved((index, number), -min(_LEAD, self.height // 3))
        self.scroll(0)

    def _variety(self, text: str) -> int:
        return len({text[start : start + 3].lower() for start, _ in self.terms.marks(text)})

    def open_at(self, number: int | None) -> None:
        """At the event with this number, or else at the last message."""
        index = next((i for i, h in enumerate(self.headings) if h.number == number), None)
        if index is None:
            spoken = (i for i, h in enumerate(self.headings) if h in MESSAGES)
            index = max(spoken, default=0)
        else:
            self._passing = index
        self.go_to(index)

    def go_to_end(self) -> None:
        last = len(self.headings) - 1
        self.go_to(last, len(self.lines(last)) - 1)

    def step(self, direction: int) -> None:
        index = max(0, min(self.current + direction, len(self.headings) - 1))
        self.current = index
        if (index, 0) not in self.window():
            self.go_to(index, 0)

    def find(self, terms: Terms) -> list[int]:
        """The positions of the events that match. Changes nothing, so any thread may ask."""
        return self.history.browsing.matches(terms, self.headings)

    def step_to_match(self, direction: int) -> None:
        """To a match of this event that is out of sight, or else to the next event's, in a ring."""
        window = self.window()
        edge = window[-1] if direction > 0 else window[0]
        if edge[0] == self.current and self.current in self.matches:
            beyond = [n for n in self._marked(self.current) if (n - edge[1]) * direction > 0]
            if beyond:
                return self.go_to(self.current, beyond[::direction][0])
        if ordered := self.matches[::direction]:
            index = next((i for i in ordered if (i - self.current) * direction > 0), ordered[0])
            self._passing = index
            self.go_to(index, (self._marked(index) or [0])[::direction][0])
        return None

    def _marked(self, index: int) -> list[int]:
        return [n for n, row in enumerate(self.lines(index)) if self.terms.marks(row.text)]

    def toggle(self) -> None:
        """Fold or unfold the current event."""
        opens = not self._is_open(self.current)
        if self._passing == self.current:
            self._passing = None
        if opens != self._is_open(self.current):
            self._toggled ^= {self.current}
        self.top = min(self.top, (self.current, 0))
        self.scroll(0)

    def toggle_all(self) -> None:
        self._opens_all = not self._opens_all
        self._toggled.clear()
        self._passing = None
        self.go_to(self.current, 0)
