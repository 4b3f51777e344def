"""Choosing the part of a session to show, and writing it as text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recall import times
from recall.errors import RecallError, UsageError
from recall.filters import Filters
from recall.paths import abbreviate
from recall.records import MESSAGE_TYPES, SLASH_COMMAND, TURN_OPENERS, USER_SHELL, Event, Session
from recall.store import events, sessions
from recall.store.database import Store
from recall.store.events import Heading
from recall.store.scope import Scope
from recall.text import one_line, plural, sanitise

LONGEST_SHOWN_UNASKED = 200  # messages
_OUTLINE_WIDTH = 160
_TOOL_TEXT_SHOWN = 2_000

Range = tuple[int | None, int | None]


class View(NamedTuple):
    """Which part of a session is wanted."""

    focus: int | None = None  # an event's number
    context: int = 0  # turns on either side of the focus
    range: Range | None = None
    outline: bool = False
    with_tools: bool = False
    full: bool = False


class Selection(NamedTuple):
    headings: list[Heading]
    is_outline: bool


def parse_reference(store: Store, typed: str) -> tuple[Session, int | None]:
    """The session and event number in `ID` or `ID#N`."""
    name, mark, number = typed.strip().rpartition("#")
    if mark and number.isascii() and number.isdigit() and not sessions.matching(store, typed):
        return sessions.resolve(store, name), int(number)
    return sessions.resolve(store, typed.strip()), None


def parse_range(typed: str) -> Range:
    """`305:315` includes both ends. A negative end counts back from the last event shown."""
    match = re.fullmatch(r"(-?\d{1,12})?(:)?(-?\d{1,12})?", typed.replace(" ", ""))
    if not match or not (match[2] or match[1]) or (match[3] and not match[2]):
        raise UsageError(f"cannot read the range {typed!r}. Write it as 305:315, 305: or -50:")
    first, last = (None if end is None else int(end) for end in (match[1], match[3]))
    if first is not None and last is not None and 0 <= last < first:
        raise UsageError(f"the range {typed} ends before it starts. Write it as {last}:{first}.")
    return (first, last) if match[2] or (first or 0) < 0 else (first, first)


def select(store: Store, session: Session, view: View, filters: Filters) -> Selection:
    scope = Scope(store, filters._replace(session=session.id, project=None, sources=(), kinds=()))
    headings = events.headings(store, session.row, scope)
    shows_all = view.with_tools or view.full or filters.types or filters.tool
    shown = [h for h in headings if shows_all or _is_message(h) or h.number == view.focus]
    if view.focus is not None:
        shown = _around(shown, events.headings(store, session.row), session, view)
    if view.range:
        # A range that holds only tool events can mean nothing but those.
        is_by_number = view.focus is None and all((end or 0) >= 0 for end in view.range)
        shown = _within(shown, view.range) or _within(headings, view.range) * is_by_number
    is_part = view.focus is not None or view.range or view.full or scope.narrows_events
    if view.outline or (not is_part and sum(map(_is_message, shown)) > LONGEST_SHOWN_UNASKED):
        return Selection(_outline(shown), is_outline=True)
    return Selection(shown, is_outline=False)


def _is_message(heading: Heading) -> bool:
    is_typed = heading.type == "tool_call" and heading.tool in (SLASH_COMMAND, USER_SHELL)
    return is_typed or heading.type in MESSAGE_TYPES


def _around(
    shown: list[Heading], every: list[Heading], session: Session, view: View
) -> list[Heading]:
    focus = next((heading for heading in every if heading.number == view.focus), None)
    if focus is None:
        last = max(heading.number for heading in every)
        raise RecallError(f"{session.id} has no event {view.focus}; its last is {last}.")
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
    last_replies = {h.turn: h.number for h in shown if h.type == "assistant"}
    return [
        heading
        for heading in shown
        if heading.type in (*TURN_OPENERS, "summary")
        or last_replies.get(heading.turn) == heading.number
    ]


def page(
    store: Store,
    selection: Selection,
    name: str,
    budget: int | None,
    *,
    cuts_tools: bool,
    focus: int | None = None,
) -> list[Event]:
    """As many events as fit the budget once rendered, and at least one. Cuts say so."""
    taken: list[Event] = []
    for event in read(store, selection):
        if cuts_tools and event.type not in MESSAGE_TYPES and event.number != focus:
            event = shortened(event, _TOOL_TEXT_SHOWN, name)
        if budget is not None:
            size = len(render(event, selection.is_outline)) + 1
            if size > budget:
                room = len(event.text) - (size - budget)
                return taken or [shortened(event, room, name)]
            budget -= size
        taken.append(event)
    return taken


def shortened(event: Event, length: int, name: str) -> Event:
    """The event with at most this much text, the command for the rest included."""
    if len(event.text) <= length:
        return event
    from shlex import quote

    rest = f"… [cut: recall show {quote(name)} --range {event.number} --full]"
    return event._replace(text=event.text[: max(0, length - len(rest))] + rest)


def read(store: Store, selection: Selection) -> Iterator[Event]:
    found = events.in_order(store, [heading.row for heading in selection.headings])
    if selection.is_outline:
        return (event._replace(text=one_line(event.text, _OUTLINE_WIDTH)) for event in found)
    return found


def header(session: Session) -> str:
    facts = [session.id, abbreviate(session.project or ""), times.short(session.started)]
    facts.append(plural(session.events, "event"))
    if session.parent:
        facts.append(f"{session.relation or 'child'} of {session.parent}")
    if session.source_gone:
        facts.append("source gone: only recall has it")
    return sanitise(f"{session.title}\n{'  '.join(filter(None, facts))}")


def label(event: Event) -> str:
    """Such as `#12 tool_result Bash (failed)`."""
    flags = {"failed": event.error, "inherited": event.inherited, "superseded": event.superseded}
    notes = ", ".join(name for name, is_set in flags.items() if is_set)
    words = (f"#{event.number}", event.type, event.tool, notes and f"({notes})")
    return one_line(" ".join(filter(None, words)), 200)


def render(event: Event, is_outline: bool = False) -> str:
    rewound = "-- rewound: what follows replaces earlier turns --\n" if event.branch else ""
    if is_outline:
        return f"{rewound}{label(event)}: {event.text}"
    return f"\n{rewound}{label(event)}  {times.short(event.time)}\n{sanitise(event.text).rstrip()}"
