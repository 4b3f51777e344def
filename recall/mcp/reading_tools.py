"""The tools that read: a hit, a session or a file."""

from recall import times
from recall.filters import Filters, parse_filters
from recall.mcp.request import BUDGET, Answer, Request, call_text
from recall.reading import latest, transcript
from recall.records import MESSAGE_TYPES, Event
from recall.recovery import diffs, files
from recall.store import events, sessions
from recall.store.database import Store
from recall.text import one_line

_FOCUS_SHOWN = 5_000
_MESSAGE_SHOWN = 2_500
_TOOL_TEXT_SHOWN = 600
_VERSIONS_SHOWN = 10


def get(store: Store, request: Request, id: str, context: int = 0, start: int = 0) -> Answer:
    """The hit, and as much as fits of the conversation on either side of it."""
    session, number = request.reference(store, id)
    name = sessions.short_id(store, session)
    if number is None:
        request.tool, request.arguments = "recall_transcript", {}
        return read_transcript(store, request, session.id)
    view = transcript.View(focus=number, context=context)
    headings = transcript.select(store, session, view, Filters()).headings
    at = next(index for index, heading in enumerate(headings) if heading.number == number)
    focus = next(events.in_order(store, [headings[at].row]))
    header = transcript.header(session)
    if start:
        return Answer(f"{header}\n{_rendered(focus, name, BUDGET - len(header), start)}")

    shown = {at: _rendered(focus, name, _FOCUS_SHOWN)}
    room = BUDGET - len(header) - len(shown[at])
    nearest = sorted(range(len(headings)), key=lambda index: abs(index - at))[1:]
    neighbours = events.in_order(store, [headings[index].row for index in nearest])
    for index, event in zip(nearest, neighbours, strict=False):
        text = _rendered(event, name, _MESSAGE_SHOWN)
        if (room := room - len(text) - 1) < 0:
            break
        shown[index] = text
    remark = ""
    if len(shown) < len(headings):
        whole = f"{headings[0].number}:{headings[-1].number}"
        remark = f"More: {call_text('recall_transcript', session_id=name, range=whole)}"
    return Answer("\n".join([header, *(shown[index] for index in sorted(shown))]), remark)


def read_transcript(
    store: Store,
    request: Request,
    session_id: str | None = None,
    repo: str | None = None,
    range: str | None = None,
    outline: bool = False,
    role: str | None = None,
    offset: int = 0,
) -> Answer:
    if session_id:
        session, _ = request.reference(store, session_id)
    else:
        session = latest.find(store, request.filters(store, repo), request, request.callers)
    name = sessions.short_id(store, session)
    view = transcript.View(range=transcript.parse_range(range) if range else None, outline=outline)
    selection = transcript.select(store, session, view, parse_filters(type=role))
    if selection.is_outline and not outline:
        request.notice("a long session, so this is its outline. Read a part with `range`")
    remaining = selection._replace(headings=selection.headings[offset:])
    parts = [transcript.header(session)]
    room = BUDGET - len(parts[0])
    for event in transcript.read(store, remaining):
        if selection.is_outline:
            text = transcript.render(event, is_outline=True)
        else:
            length = _MESSAGE_SHOWN if event.type in MESSAGE_TYPES else _TOOL_TEXT_SHOWN
            text = _rendered(event, name, length)
        if (room := room - len(text) - 1) < 0 and len(parts) > 1:
            more = request.more(session_id=name, offset=offset + len(parts) - 1)
            return Answer("\n".join(parts), more)
        parts.append(text)
    return Answer("\n".join(parts), "" if len(parts) > 1 else "No event matches.")


def read_file(
    store: Store,
    request: Request,
    path: str,
    at: str | None = None,
    start: int = 0,
    offset: int = 0,
) -> Answer:
    """`start` pages through the content, and `offset` through the versions."""
    filters = request.filters(store)
    path = files.resolve(store, path, filters)
    parts, remarks = [one_line(path, 500)], []
    if not (at or start):
        versions = diffs.versions(store, path, filters, _VERSIONS_SHOWN + 1, offset)
        parts += ["Versions, newest first:"] + [
            f"  {times.iso(version.time)}  {version.action}  "
            f"{one_line(sessions.short_id(store, version.session), 200)}#{version.number}"
            for version in versions[:_VERSIONS_SHOWN]
        ]
        if len(versions) > _VERSIONS_SHOWN:
            remarks.append(request.more(offset=offset + _VERSIONS_SHOWN))
    if at or start or not offset:
        found = files.content_at(store, path, times.parse_span(at)[1] if at else None, filters)
        parts.append(one_line("; ".join([f"Certainty: {found.certainty}", *found.reasons]), 1_000))
        content = found.content or ""
        end = start + BUDGET - len("\n".join(parts))
        parts += ["Content:", content[start:end]] if content else []
        if end < len(content):
            remarks.append(request.more(start=end))
    return Answer("\n".join(parts), "\n".join(remarks))


def _rendered(event: Event, name: str, length: int, start: int = 0) -> str:
    text = event.text[start : start + length]
    if start + length < len(event.text):
        rest = call_text("recall_get", id=f"{name}#{event.number}", start=start + length)
        text += f"… [More: {rest}]"
    return transcript.render(event._replace(text=text))
