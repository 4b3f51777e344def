"""One event as lines: messages in full, tool calls and thinking folded, edits as diffs."""

import re

from textual.strip import Strip

from recall import times
from recall.paths import abbreviate
from recall.records import MESSAGE_TYPES, Event
from recall.recovery import diffs
from recall.store.database import Store
from recall.text import one_line, plural
from recall.tui import markdown
from recall.tui.lines import line, wrapped

_LONGEST_MARKDOWN = 30_000  # characters; laying out more would be felt
_DIFF_LINES_FOLDED = 12
_DIFF_LOOKS = {"+": "green", "-": "red", "@": "dim"}
_SPEAKER_LOOKS = {"user": "bold green", "assistant": "bold magenta"}


def render(store: Store, event: Event, width: int, is_open: bool) -> list[Strip]:
    rewound = [line(("rewound: what follows replaces earlier turns", "dim italic"))]
    if event.type in MESSAGE_TYPES:
        body = _message(event, width)
    elif event.type == "tool_call" and (changes := diffs.of_event(store, event.row)):
        body = [row for change in changes for row in _edit(event, change, width, is_open)]
        if is_open and any(change.action == "write" for change in changes):
            body += _aside(event, width, is_open)  # a match may be in what the diff leaves out
    else:
        body = _aside(event, width, is_open)
    return rewound + body if event.branch else body


def _notes(event: Event) -> str:
    flags = {"inherited": event.inherited, "superseded": event.superseded}
    return "".join(f"({name}) " for name, is_set in flags.items() if is_set)


def _message(event: Event, width: int) -> list[Strip]:
    heading = line(
        (event.type, _SPEAKER_LOOKS.get(event.type, "bold")),
        (f"  #{event.number}  {times.short(event.time)}  {_notes(event)}", "dim"),
    )
    text = event.text.strip("\n")
    # Prompts hold pasted logs and globs, which Markdown would garble.
    is_plain = event.type in ("user", "commit") and not re.search(r"(?m)^(```|##+ )", text)
    if is_plain or len(text) > _LONGEST_MARKDOWN:
        return [heading, *wrapped(text, width)]
    return [heading, *markdown.render(text, width)]


def _aside(event: Event, width: int, is_open: bool) -> list[Strip]:
    is_call = event.type == "tool_call"
    name = one_line(event.tool or "tool", 40) if is_call else event.type.removeprefix("tool_")
    text = event.text.strip("\n")
    start = [
        ("  " * (event.type == "tool_result") + ("▾ " if is_open else "▸ "), "dim"),
        ("failed ", "red") if event.error else (f"{name} ", "cyan" if is_call else "dim italic"),
        (_notes(event), "dim"),
    ]
    if is_open:
        body = [line(("    ", "")) + row for row in wrapped(text, width - 4)]
        return [line(*start, (f" #{event.number}", "dim")), *body]
    count = text.count("\n") + 1
    size = f"({plural(count, 'line')}) " if count > 1 and not is_call else ""
    return [line(*start, (size + one_line(text, width), "" if event.shell and is_call else "dim"))]


def _edit(event: Event, change: diffs.Change, width: int, is_open: bool) -> list[Strip]:
    path = abbreviate(change.path.removeprefix(f"{change.session.project}/"))
    heading = line(
        ("▾ " if is_open else "▸ ", "dim"),
        (f"{change.action} ", "cyan"),
        (f"{_notes(event)}{one_line(path, 300)}", ""),
        (f" +{change.added}", "green"),
        (f" -{change.removed}", "red"),
    )
    rows = change.diff.removesuffix("\n").split("\n")[2:]
    shown = rows if is_open else rows[:_DIFF_LINES_FOLDED]
    body = [p for row in shown for p in wrapped(row, width - 4, _DIFF_LOOKS.get(row[:1], ""))]
    if rest := len(rows) - len(shown):
        body.append(line((f"… {plural(rest, 'more line')}", "dim")))
    return [heading, *(line(("    ", "")) + row for row in body)]
