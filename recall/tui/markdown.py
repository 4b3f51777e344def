"""Markdown as lines. Nothing in it is hidden, and nothing becomes a terminal's link or code."""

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

from recall.text import sanitise
from recall.tui.lines import style

# With these rules on, `List<T>` and link definitions would vanish, and `&#x202e;` would act.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.disable(["entity", "reference", "image"])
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


def render(text: str, width: int) -> list[Strip]:
    console = Console(width=width, theme=_THEME, color_system="standard")
    rows = console.render_lines(_Markdown(sanitise(text).expandtabs(4)), pad=False)
    # Once more, since the parser decodes the `%1b` in a link.
    strips = [Strip(Segment(sanitise(s.text), s.style or style("")) for s in row) for row in rows]
    return strips[1:] if strips and not strips[0].text.strip() else strips
