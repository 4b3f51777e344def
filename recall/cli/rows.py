"""Sessions and events as the command line prints them. The fields' names are promises."""

from recall import times
from recall.cli.output import Row, shell_line
from recall.cli.terminal import Terminal
from recall.paths import abbreviate
from recall.records import Event, Session
from recall.store import sessions
from recall.store.database import Store
from recall.text import one_line

_TITLE_WIDTH = 80


def session_row(session: Session) -> Row:
    resume = session.resume_command
    return {
        "id": session.id,
        "source": session.source,
        "kind": session.kind,
        "project": session.project,
        "title": session.title,
        "started": times.iso(session.started),
        "ended": times.iso(session.ended),
        "events": session.events,
        "parent": session.parent,
        "relation": session.relation,
        "path": session.path,
        "source_gone": session.source_gone,
        "resume": shell_line(resume) if resume else session.link,
    }


def event_row(session: Session, event: Event) -> Row:
    return {
        "session": session.id,
        "index": event.number,
        "type": event.type,
        "time": times.iso(event.time),
        "text": event.text,
        "tool": event.tool,
        "error": bool(event.error),
        "inherited": bool(event.inherited),
        "superseded": bool(event.superseded),
        "line": event.line,
    }


def session_line(store: Store, terminal: Terminal, session: Session) -> str:
    name = terminal.paint(one_line(sessions.short_id(store, session), 300), "yellow")
    return headline(terminal, session, session.ended, name)


def headline(terminal: Terminal, session: Session, time: int, name: str) -> str:
    notes = [session.relation, session.source_gone and "source gone"]
    note = ", ".join(note for note in notes if isinstance(note, str))
    parts = (
        terminal.paint(times.short(time), "dim"),
        name,
        terminal.paint(one_line(abbreviate(session.project or ""), 200), "cyan"),
        terminal.paint(one_line(session.title, _TITLE_WIDTH), "bold"),
        terminal.paint(note and f"({note})", "dim"),
    )
    return "  ".join(filter(None, parts))
