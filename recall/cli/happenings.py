"""Printing events of many sessions in the order of time."""

import argparse
from collections.abc import Callable

from recall import times
from recall.activity import timeline
from recall.cli import options, output, rows
from recall.cli.terminal import Terminal
from recall.paths import abbreviate
from recall.records import Event, Session
from recall.store import sessions
from recall.store.database import Store
from recall.text import one_line, sanitise


class Narrator:
    """Names a session whenever the story moves to another."""

    def __init__(self, store: Store, terminal: Terminal, told: list[Event]) -> None:
        self._store = store
        self._terminal = terminal
        self._sessions = timeline.sessions_of(store, told)
        self._last: tuple[int, str] | None = None

    def session(self, event: Event) -> Session:
        return self._sessions[event.session]

    def row(self, event: Event) -> output.Row:
        session = self.session(event)
        return rows.event_row(session, event) | {
            "source": session.source,
            "project": session.project,
        }

    def lead(self, event: Event) -> str:
        """What starts the event's line: its time and number, after a heading if one is due."""
        day, clock = times.short(event.time).split()
        start = self._terminal.paint(f"  {clock}  {f'#{event.number}':<5}", "dim")
        if self._last == (event.session, day):
            return start
        gap, self._last = "\n" if self._last else "", (event.session, day)
        session = self.session(event)
        name = self._terminal.paint(
            one_line(sessions.short_id(self._store, session), 300), "yellow"
        )
        return f"{gap}{rows.headline(self._terminal, session, event.time, name)}\n{start}"


def short_path(path: str, session: Session) -> str:
    inside = path.removeprefix(f"{session.project}/")
    return one_line(abbreviate(path) if inside == path else inside, 300)


def indented(text: str, most: int | None, whole: str) -> str:
    """Cut to `most` characters, with where to find the whole."""
    if most is not None and len(text) > most:
        text = f"{text[:most].rstrip()}… [{len(text) - most:,} more characters: {whole}]"
    return sanitise(text).strip("\n").replace("\n", "\n    ")


def print_latest(
    args: argparse.Namespace,
    terminal: Terminal,
    condition: str,
    as_text: Callable[[Event], str],
) -> None:
    """The latest page of such events, oldest first."""
    filters = options.filters_from(args)
    with terminal.current_store() as store:
        found = timeline.latest(store, filters, condition, args.limit + 1, args.offset)
        narrator = Narrator(store, terminal, found)
        output.print_list(
            args,
            terminal,
            found[: args.limit][::-1],
            narrator.row,
            lambda event: f"{narrator.lead(event)} {as_text(event)}",
            has_more=len(found) > args.limit,
        )
