"""Sessions and events as plain text, for the terminal and for agents."""

import os
import shlex

from recall import times
from recall.caller import Caller
from recall.results import Event, RelatedSession, Session
from recall.text import one_line, plural, sanitise


def header(caller: Caller, session: Session) -> str:
    facts = [session.id, caller.abbreviate(session.project or ""), times.short(session.started)]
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
    words = (f"#{event.index}", event.type, event.tool, notes and f"({notes})")
    return one_line(" ".join(filter(None, words)), 200)


def event_text(event: Event, is_outline: bool = False) -> str:
    rewound = "-- rewound: what follows replaces earlier turns --\n" if event.rewound else ""
    if is_outline:
        return f"{rewound}{label(event)}: {event.text}"
    return f"\n{rewound}{label(event)}  {times.short(event.time)}\n{sanitise(event.text).rstrip()}"


def shortened(event: Event, length: int) -> Event:
    """The event with at most this much text, the command for the rest included."""
    if len(event.text) <= length:
        return event
    rest = (
        f"… [cut: recall show {shlex.quote(event.session.short_id)} --range {event.index} --full]"
    )
    return event.replace(text=event.text[: max(0, length - len(rest))] + rest)


def shared_files(other: RelatedSession, most: int = 3) -> str:
    """Empty if it shares none."""
    names = one_line(", ".join(map(os.path.basename, other.shared_files[:most])), 120)
    rest = len(other.shared_files) - most
    return names and f"shares {names}" + (f" and {rest} more" if rest > 0 else "")
