"""An insight's page: words that the user may edit, and a block of evidence that recall keeps."""

import json
import os
import re
from dataclasses import dataclass

import msgspec
import xxhash

from recall.insights import files, ledger
from recall.insights.ledger import Facts, Made
from recall.text import one_line

KINDS = ("decision", "problem", "pattern", "learning")
ID_PATTERN = "[0-9a-f]{8}"
TITLE_WIDTH = 120

_FACTS_LINE = re.compile(r"^<!-- recall-insight (\{.*\}) -->[ \t]*$", re.MULTILINE)


@dataclass
class Page:
    id: str
    name: str  # in the insights folder
    facts: Facts
    words: str = ""  # the heading and the text
    notes: str = ""  # the user's, below the block

    @property
    def title(self) -> str:
        heading = re.search(r"^# +(.*)", self.words, re.MULTILINE)
        line = heading[1] if heading else self.words.partition("\n")[0]
        return one_line(line.encode(errors="replace").decode(), TITLE_WIDTH)

    @property
    def text(self) -> str:
        return re.sub(r"\A# .*", "", self.words).strip()

    @property
    def is_edited(self) -> bool:
        return self.facts.written != digest(self.words)

    def reword(self, words: str) -> None:
        """A change by recall, which does not make the page count as edited, nor as unedited."""
        if not (self.words and self.is_edited):
            self.facts.written = digest(words)
        self.words = words

    def facts_line(self, project: str | None, time: int) -> str:
        """The project and time are for the plugin that makes pages searchable."""
        fields = {"format": files.FORMAT, "id": self.id, "project": project, "time": time}
        data = json.dumps(fields | msgspec.to_builtins(self.facts)).replace(">", "\\u003e")
        return f"<!-- recall-insight {data} -->"


def digest(text: str) -> str:
    return xxhash.xxh32_hexdigest(" ".join(text.split()).encode(errors="replace"))


def parse(name: str, text: str, made: dict[str, Made]) -> Page | None:
    """None for a file of the user's own. `made` stands in for a block that was cut or garbled."""
    identity, facts = os.path.basename(name).removesuffix(".md"), None
    if line := _FACTS_LINE.search(text):
        try:
            ledger.check_format(line[1], files.folder(name))
            identity, facts = (
                str(json.loads(line[1])["id"]),
                msgspec.json.decode(line[1], type=Facts),
            )
        except (ValueError, KeyError, RecursionError, msgspec.DecodeError):
            pass
    if facts is None and identity in made:
        facts = made[identity].facts
    if facts is None or not re.fullmatch(ID_PATTERN, identity):
        return None
    return Page(identity, name, facts, *files.around_block(text))
