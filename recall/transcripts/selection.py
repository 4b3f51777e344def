"""Choosing the part of a session to show."""

import re
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from recall.errors import NotFoundError, UsageError
from recall.filters import Filters
from recall.records import TRANSCRIBED, TURN_OPENERS, Heading, StoredSession
from recall.results import Event, Page, Transcript
from recall.store.database import Store
from recall.store.history import events, sessions
from recall.store.history.scope import Scope
from recall.text import one_line, sanitise
from recall.transcripts import rendering

LONGEST_SHOWN_UNASKED = 200  # messages
_OUTLINE_WIDTH = 160

Range = tuple[int | None, int | None]


class View(NamedTuple):
    """Which part of a session is wanted."""

    focus: int | None = None  # an event's number
    context: int = 0  # turns on either side of the focus
    range: Range | None = None
    outline: bool = False
    with_tools: bool = False
    full: bool = False
    max_chars: int | None = None  # once rendered, with the header
    is_centred: bool = False  # what does not fit goes from both ends, furthest from the focus first
    # Shortens an event before it is measured. It is told whether the event is the focus.
    cut: Callable[[Event, bool], Event] | None = None


def parse_range(typed: str) -> Range:
    """`305:315` includes both ends. A negative end counts back from the last event shown."""
    match = re.fullmatch(r"(-?\d{1,12})?(:)?(-?\d{1,12})?", typed.replace(" ", ""))
    if not match or not (match[2] or match[1]) or (match[3] and not match[2]):
        raise UsageError(f"cannot read the range {typed!r}. Write it as 305:315, 305: or -50:")
    first, last = (None if end is None else int(end) for end in (match[1], match[3]))
    if first is not None and last is not None and 0 <= last < first:
        raise UsageError(f"the range {typed} ends before it starts. Write it as {last}:{first}.")
    return (first, last) if match[2] or (first or 0) < 0 else (first, first)


def _select(
    store: Store, session: StoredSession, view: View, filters: Filters
) -> tuple[list[Heading], bool]:
    """The events to show, and whether they are an outline."""
    scope = Scope(store, filters._replace(session=session.id, project=None, sources=(), kinds=()))
    headings = events.headings(store, session.row, scope)
    shows_all = view.with_tools or view.full or filters.types or filters.tool
    shown = [h for h in headings if shows_all or h in TRANSCRIBED or h.number == view.focus]
    if view.focus is not None:
        shown = _around(shown, events.headings(store, session.row), session, view)
    if view.range:
        # A range that holds only tool events can mean nothing but those.
        is_by_number = view.focus is None and all((end or 0) >= 0 for end in view.range)
        shown = _within(shown, view.range) or (
            _within(headings, view.range) if is_by_number else []
        )
    is_part = view.focus is not None or view.range or view.full or scope.narrows_events
    if view.outline or (
        not is_part and sum(h in TRANSCRIBED for h in shown) > LONGEST_SHOWN_UNASKED
    ):
        return _outline(shown), True
    return shown, False


def _around(
    shown: list[Heading], every: list[Heading], session: StoredSession, view: View
) -> list[Heading]:
    focus = next((heading for heading in every if heading.number == view.focus), None)
    if focus is None:
        last = max(heading.number for heading in every)
        raise NotFoundError(f"{session.id} has no event {view.focus}; its last is {last}.")
    turns = list(dict.fromkeys(heading.turn for heading in every))
    at = turns.index(focus.turn)
    wanted = set(turns[max(0, at - view.context) : at + view.context + 1])
    return [heading for heading in shown if heading.turn in wanted]


def _within(shown: list[Heading], ends: Range) -> list[Heading]:
    first, last = ends
    start = first if first is not None and first < 0 else None
    stop = last + 1 or None if last is not None and last < 0 else None
    return [
        heading
        for heading in shown[start:stop]
        if heading.number >= (first or 0) and (last is None or last < 0 or heading.number <= last)
    ]


def _outline(shown: list[Heading]) -> list[Heading]:
    """Each prompt and summary, and the reply that ends each turn."""
    # Counted here, since a stored turn does not begin at a slash command.
    turns = accumulate(heading in TURN_OPENERS for heading in shown)
    closing = {turn: h.row for turn, h in zip(turns, shown, strict=True) if h.type == "assistant"}
    replies = set(closing.values())
    return [h for h in shown if h in TURN_OPENERS or h.type == "summary" or h.row in replies]


def read(
    store: Store,
    session: StoredSession,
    view: View,
    filters: Filters,
    limit: int | None,
    offset: int,
) -> Transcript:
    """As many events as fit, and at least one."""
    headings, is_outline = _select(store, session, view, filters)
    wanted = list(enumerate(headings))[offset:]
    if view.is_centred:
        centre = next((at for at, heading in wanted if heading.number == view.focus), 0)
        wanted.sort(key=lambda entry: abs(entry[0] - centre))
    about = sessions.public(store, session)
    room = view.max_chars and view.max_chars - len(rendering.header(store.caller, about)) - 1
    taken: list[Event] = []
    for stored in events.in_order(store, [heading.row for _, heading in wanted[:limit]]):
        event = events.public(store, stored)
        if is_outline:
            event = event.replace(text=one_line(event.text, _OUTLINE_WIDTH))
        elif view.cut:
            event = view.cut(event, event.index == view.focus)
        if room is not None:
            room -= len(rendering.event_text(event, is_outline)) + 1
            if room < 0:
                shown = len(sanitise(event.text).rstrip())
                taken = taken or [rendering.shortened(event, shown + room)]
                break
        taken.append(event)
    if view.is_centred:
        places = {heading.number: at for at, heading in wanted}
        taken.sort(key=lambda event: places[event.index])
    return Transcript(
        session=about,
        events=Page(taken, offset + len(taken) < len(headings), store.notices),
        is_outline=is_outline,
        span=(headings[0].number, headings[-1].number) if headings else None,
    )
