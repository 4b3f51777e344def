"""Sessions and events as plain text, for the terminal and for agents."""

import os
import shlex

from recall import times
from recall.caller import Caller
from recall.privacy.own_output import unposed
from recall.results import Event, RelatedSession, Session, Transcript
from recall.text import one_line, plural, sanitise


def header(caller: Caller, session: Session) -> str:
    facts = [session.id, caller.abbreviate(session.project or ""), times.short(session.started)]
    facts.append(plural(session.events, "event"))
    if session.parent:
        facts.append(f"{session.relation or 'child'} of {session.parent}")
    if session.source_gone:
        facts.append("source gone: only recall has it")
    about = "  ".join(one_line(fact, 500) for fact in facts if fact)
    return f"{one_line(session.title, 500)}\n{about}"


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


def for_agent(caller: Caller, found: Transcript) -> str:
    """The whole text, in which only recall's own lines look like recall's. It is not yet inert."""
    said = (event.replace(text=unposed(event.text)) for event in found.events)
    texts = (event_text(event, found.is_outline) for event in said)
    return "\n".join([unposed(header(caller, found.session)), *texts])


def shortened(event: Event, length: int) -> Event:
    """The event with at most this much text, the command for the rest included."""
    if len(event.text) <= length:
        return event
    name = shlex.quote(one_line(event.session.short_id, 300))
    rest = f"… [cut: recall show {name} --range {event.index} --full]"
    return event.replace(text=event.text[: max(0, length - len(rest))] + rest)


def shared_files(other: RelatedSession, most: int = 3) -> str:
    """Empty if it shares none."""
    names = one_line(", ".join(map(os.path.basename, other.shared_files[:most])), 120)
    rest = len(other.shared_files) - most
    return names and f"shares {names}" + (f" and {rest} more" if rest > 0 else "")
