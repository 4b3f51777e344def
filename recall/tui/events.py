"""One event as lines: messages as Markdown, tool calls and thinking folded, edits as diffs."""

import re
from typing import ClassVar

from markdown_it import MarkdownIt
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.table import Table
from rich.theme import Theme
from textual.strip import Strip

from recall import times
from recall.api.reading import Recall
from recall.records import MESSAGES, Heading
from recall.results import Change, Event
from recall.text import one_line, plural, sanitise
from recall.tui.lines import line, style, wrapped

_LONGEST_MARKDOWN = 30_000  # characters; laying out more would be felt
_DIFF_LINES_FOLDED = 12
_DIFF_LOOKS = {"+": "green", "-": "red", "@": "dim"}
_SPEAKER_LOOKS = {"user": "bold green", "assistant": "bold magenta"}

# With these rules on, `List<T>` and link definitions would vanish, and `&#x202e;` would act.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_CODE = ANSISyntaxTheme(
    {
        ("Comment",): Style(dim=True),
        ("Keyword",): Style(color="magenta"),
        ("Literal",): Style(color="green"),
        ("Name", "Builtin"): Style(color="cyan"),
        ("Name", "Function"): Style(color="cyan"),
        ("Name", "Class"): Style(color="cyan"),
        ("Name", "Tag"): Style(color="cyan"),
        ("Generic", "Inserted"): Style(color="green"),
        ("Generic", "Deleted"): Style(color="red"),
    }
)
_LOOKS = {"code": "cyan", "code_block": "none", "link": "none", "link_url": "underline"}
_THEME = Theme({f"markdown.{name}": look for name, look in _LOOKS.items()})


def render(
    history: Recall, heading: Heading, event: Event, width: int, is_open: bool
) -> list[Strip]:
    rewound = [line(("rewound: what follows replaces earlier turns", "dim italic"))]
    if event in MESSAGES:
        body = _message(event, width)
    elif event.type == "tool_call" and (changes := history.browsing.changes(heading)):
        body = [row for change in changes for row in _edit(history, event, change, width, is_open)]
        if is_open and any(change.action == "write" for change in changes):
            body += _aside(event, width, is_open)  # a match may be in what the diff leaves out
    else:
        body = _aside(event, width, is_open)
    return rewound + body if event.rewound else body


def _notes(event: Event) -> str:
    flags = {"inherited": event.inherited, "superseded": event.superseded}
    return "".join(f"({name}) " for name, is_set in flags.items() if is_set)


def _message(event: Event, width: int) -> list[Strip]:
    heading = line(
        (event.type, _SPEAKER_LOOKS.get(event.type, "bold")),
        (f"  #{event.index}  {times.short(event.time)}  {_notes(event)}", "dim"),
    )
    text = event.text.strip("\n")
    # Prompts hold pasted logs and globs, which Markdown would garble.
    is_plain = event.type in ("user", "commit") and not re.search(r"(?m)^(```|##+ )", text)
    if is_plain or len(text) > _LONGEST_MARKDOWN:
        return [heading, *wrapped(text, width)]
    return [heading, *render_markdown(text, width)]


def _aside(event: Event, width: int, is_open: bool) -> list[Strip]:
    is_call = event.type == "tool_call"
    name = one_line(event.tool or "tool", 40) if is_call else event.type.removeprefix("tool_")
    text = event.text.strip("\n")
    start = [
        (("  " if event.type == "tool_result" else "") + ("▾ " if is_open else "▸ "), "dim"),
        ("failed ", "red") if event.error else (f"{name} ", "cyan" if is_call else "dim italic"),
        (_notes(event), "dim"),
    ]
    if is_open:
        body = [line(("    ", "")) + row for row in wrapped(text, width - 4)]
        return [line(*start, (f" #{event.index}", "dim")), *body]
    count = text.count("\n") + 1
    size = f"({plural(count, 'line')}) " if count > 1 and not is_call else ""
    return [line(*start, (size + one_line(text, width), "" if event.shell and is_call else "dim"))]


def _edit(history: Recall, event: Event, change: Change, width: int, is_open: bool) -> list[Strip]:
    path = history.caller.abbreviate(change.path.removeprefix(f"{change.session.project}/"))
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


_PARSER.disable(["entity", "reference", "image"])


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme=_CODE, word_wrap=True, padding=(0, 0, 0, 2))


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Markdown(markdown.Markdown):
    elements: ClassVar = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            if token.type == "softbreak":  # in a chat, a new line is meant
                token.type = "hardbreak"


def render_markdown(text: str, width: int) -> list[Strip]:
    console = Console(width=width, theme=_THEME, color_system="standard")
    rows = console.render_lines(_Markdown(sanitise(text).expandtabs(4)), pad=False)
    # Once more, since the parser decodes the `%1b` in a link.
    strips = [Strip(Segment(sanitise(s.text), s.style or style("")) for s in row) for row in rows]
    return strips[1:] if strips and not strips[0].text.strip() else strips
