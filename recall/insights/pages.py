"""What synthesis stores: pages that the user may edit, and synthesis.json, its ledger."""

import json
import os
import re
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from recall.errors import RecallError
from recall.insights import authorship, files
from recall.insights.authorship import digest
from recall.records import StoredSession
from recall.store.database import Store
from recall.store.history import exclusions
from recall.text import one_line

KINDS = ("decision", "problem", "pattern", "learning")
ID_PATTERN = "[0-9a-f]{8}"
TITLE_WIDTH = 120

_FACTS_LINE = re.compile(r"^<!-- recall-insight (\{.*\}) -->[ \t]*$", re.MULTILINE)

LEDGER_NAME = "synthesis.json"


class Facts(Struct, omit_defaults=True):
    """What recall knows of an insight, besides its words."""

    kind: str
    evidence: list[str]  # each is `source:session#event`
    written: str = ""  # a hash of the words as recall wrote them; it reveals the user's edits
    related: list[str] = []
    superseded_by: str = ""
    sentences: list[str] = []  # the `authorship.fingerprint` of the words as recall wrote them


class Made(Struct):
    """Outlives the page, so that what the user deleted is not learned again."""

    title: str  # empty once purged
    facts: Facts


class Assignment(Struct):
    """What one answer may draw on, and what counts as read once it is applied."""

    epoch: str
    citations: dict[str, str]  # from the short id that the model sees to the full one
    shown: list[str]  # the insights that the model sees
    replies: dict[str, list[int]]  # as in `Ledger.read`
    starts: dict[str, int]


class Ledger(Struct):
    format: int = files.FORMAT
    starts: dict[str, int] = {}  # by source: turns from before this time are left to a backfill
    read: dict[str, list[int]] = {}  # by `session_key`: the closing replies of the turns read
    made: dict[str, Made] = {}
    waiting: dict[str, Assignment] = {}  # handed to an agent, and not yet answered
    automatic_runs: list[int] = []  # their times, over the last day

    def note_read(self, replies: dict[str, list[int]], starts: dict[str, int]) -> None:
        self.starts = starts | self.starts
        for key, numbers in replies.items():
            self.read[key] = sorted({*self.read.get(key, ()), *numbers})

    def save(self, store: Store) -> None:
        """The index lock must have been held since `load`."""
        files.write(store.caller.data_path(LEDGER_NAME), msgspec.json.encode(self).decode())


class _Version(Struct):
    format: int


def session_key(session: StoredSession) -> str:
    """The same on every machine, and no trace of the session once that is purged."""
    return str(exclusions.session_mark(session.source, session.native_id))


def check_format(data: str | bytes, path: str) -> None:
    if (found := msgspec.json.decode(data, type=_Version).format) > files.FORMAT:
        raise RecallError(
            f"{path} was written by a newer recall (format {found}; this one reads "
            f"{files.FORMAT}), and is untouched. Upgrade recall."
        )


def parse_ledger(data: str | bytes, path: str) -> Ledger:
    check_format(data, path)
    return msgspec.json.decode(data, type=Ledger)


def load_ledger(store: Store) -> Ledger:
    path = store.caller.data_path(LEDGER_NAME)
    try:
        return parse_ledger(text, path) if (text := files.read(path)) else Ledger()
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise RecallError(
            f"{path} is damaged ({error}). Delete it: your insights stay, "
            "and recall forgets which turns it has read."
        ) from error


@dataclass
class InsightPage:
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
        facts = self.facts
        if self.words and self.is_edited:
            facts.sentences = authorship.after_cutting(facts.sentences, self.words, words)
        else:
            facts.written, facts.sentences = digest(words), authorship.fingerprint(words)
        self.words = words

    def facts_line(self, project: str | None, time: int) -> str:
        """The project and time are for the plugin that makes pages searchable."""
        fields = {"format": files.FORMAT, "id": self.id, "project": project, "time": time}
        data = json.dumps(fields | msgspec.to_builtins(self.facts)).replace(">", "\\u003e")
        return f"<!-- recall-insight {data} -->"


def parse(name: str, text: str, made: dict[str, Made]) -> InsightPage | None:
    """None for a file of the user's own. `made` stands in for a block that was cut or garbled."""
    identity, facts = os.path.basename(name).removesuffix(".md"), None
    if line := _FACTS_LINE.search(text):
        try:
            check_format(line[1], f"the insight {name}")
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
    page = InsightPage(identity, name, facts, *files.around_block(text))
    if page.words and not page.is_edited:
        facts.sentences = authorship.fingerprint(page.words)
    return page
