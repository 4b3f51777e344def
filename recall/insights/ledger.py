"""synthesis.json: which turns were read, and which pages were ever made."""

import msgspec
from msgspec import Struct

from recall.errors import RecallError
from recall.insights import files
from recall.paths import data_path
from recall.records import Session
from recall.store import marks

NAME = "synthesis.json"


class Facts(Struct, omit_defaults=True):
    """What recall knows of an insight, besides its words."""

    kind: str
    evidence: list[str]  # each is `source:session#event`
    written: str = ""  # a hash of the words as recall wrote them; it tells of the user's edits
    related: list[str] = []
    superseded_by: str = ""


class Made(Struct):
    """Outlives the page, so that what the user deleted is not learned again."""

    title: str  # empty once purged
    facts: Facts


class Batch(Struct):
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
    waiting: dict[str, Batch] = {}  # handed to an agent, and not yet answered
    automatic_runs: list[int] = []  # their times, over the last day

    def note_read(self, replies: dict[str, list[int]], starts: dict[str, int]) -> None:
        self.starts = starts | self.starts
        for key, numbers in replies.items():
            self.read[key] = sorted({*self.read.get(key, ()), *numbers})

    def save(self) -> None:
        """Needs the index lock, held since `load`."""
        files.write(data_path(NAME), msgspec.json.encode(self).decode())


class _Version(Struct):
    format: int


def session_key(session: Session) -> str:
    """The same on every machine, and no trace of the session once that is purged."""
    return str(marks.of_session(session.source, session.native_id))


def check_format(data: str | bytes, path: str) -> None:
    if (found := msgspec.json.decode(data, type=_Version).format) > files.FORMAT:
        raise RecallError(
            f"{path} was written by a newer recall (format {found}; this one reads "
            f"{files.FORMAT}), and is untouched. Upgrade recall."
        )


def parse(data: str | bytes, path: str) -> Ledger:
    check_format(data, path)
    return msgspec.json.decode(data, type=Ledger)


def load() -> Ledger:
    path = data_path(NAME)
    try:
        return parse(text, path) if (text := files.read(path)) else Ledger()
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise RecallError(
            f"{path} is damaged ({error}). Delete it: your insights stay, "
            "and recall forgets which turns it has read."
        ) from error
