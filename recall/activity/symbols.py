"""Functions, classes and types in the code that agents read or wrote."""

import re
from collections.abc import Iterator
from fnmatch import translate
from itertools import islice

from recall.activity import languages
from recall.errors import UsageError
from recall.filters import Filters
from recall.recovery import lines, patching, replay
from recall.recovery.files import Files
from recall.results import Symbol
from recall.store.database import Store
from recall.store.history import file_records, sessions
from recall.store.history.file_records import Record
from recall.store.history.scope import Scope
from recall.store.index import derived

_BATCH = 64

_LONGEST_GLOB = 200
_Parsed = list[tuple[int, int, str]]


def find(store: Store, filters: Filters, limit: int, offset: int, *, glob: str) -> list[Symbol]:
    """Each name once for each file, where it was last seen; the newest first."""
    if len(glob) > _LONGEST_GLOB:
        raise UsageError(f"--search takes at most {_LONGEST_GLOB} characters.")
    epoch = store.epoch
    parsed: _Parsed = []
    with derived.table(store, "definitions"):
        sightings = _sightings(store, Scope(store, filters), glob, parsed)
        page = list(islice(sightings, offset, offset + limit))
        derived.add(store, "definitions", parsed, epoch, must=False)
    placer = _Placer(Files(store, filters))
    return [
        Symbol(
            **sessions.public_place(store, r.session, r.number, r.time),
            name=name,
            kind=kind,
            path=r.path,
            line=placer.line(r, line),
        )
        for r, name, kind, line in page
    ]


def derive_some(store: Store) -> bool | None:
    """Parse some more code. Returns whether that was kept, or None if there was none."""
    epoch = store.epoch
    code_files = derived.files_ending(store, languages.EXTENSIONS)
    records = file_records.of_events(store, derived.unparsed_events(store, code_files, 4 * _BATCH))
    parsed = [(r.event, r.ordinal, _names(store, r)) for r in records]
    return derived.add(store, "definitions", parsed, epoch, must=False) if parsed else None


def _sightings(
    store: Store, scope: Scope, glob: str, parsed: _Parsed
) -> Iterator[tuple[Record, str, str, int]]:
    """Parses only the code that it must, and adds that to `parsed`."""
    is_wanted = re.compile(translate(glob), re.IGNORECASE).match
    fixed = re.sub(r"\[[^\]]*\]|\?|[^\0-\x7f]", "*", glob.lower())
    part = max(fixed.split("*"), key=len)
    word = max(re.findall(r"(?<![a-z0-9*])[a-z0-9]{3,}", fixed), key=len, default=None)
    code_files = derived.files_ending(store, languages.EXTENSIONS)
    candidates = derived.possible_definitions(store, scope, code_files, part, word)
    met = set()
    while batch := list(islice(candidates, _BATCH)):
        found = file_records.of_events(store, [event for event, *_ in batch])
        records = {(record.event, record.ordinal): record for record in found}
        for event, ordinal, names in batch:
            record = records.get((event, ordinal))
            if record is None or record.failed or replay.is_unanswered(record):
                continue
            if names is None:
                if part.encode() not in file_records.text_bytes(store, record).lower():
                    continue
                names = _names(store, record)
                parsed.append((event, ordinal, names))
            for name, kind, line in map(str.split, names.splitlines()):
                if (record.path, name, kind) not in met and is_wanted(name):
                    met.add((record.path, name, kind))
                    yield record, name, kind, int(line)


def _code(store: Store, record: Record) -> str:
    """The code that a record shows, after any change."""
    text = file_records.text_at(store, record.block, record.text_span) or ""
    if record.action == "diff":
        return patching.sides_of(text)[1]
    if record.action == "patch":
        return "\n".join(line for chunk in patching.chunks_of(text) for line in chunk.new)
    return "" if record.action == "snapshot" else text


def _names(store: Store, record: Record) -> str:
    code = _code(store, record)
    is_whole = replay.is_whole_copy(record)
    found = languages.definitions(record.path, code, is_whole=is_whole) if code else []
    if found and record.action == "diff":  # the lines around a change were not written
        before, _ = patching.sides_of(
            file_records.text_bytes(store, record).decode(errors="replace")
        )
        kept, after = set(before.split("\n")), code.split("\n")
        found = [d for d in found if d.line <= len(after) and after[d.line - 1] not in kept]
    return "".join(f"{name} {kind} {line}\n" for name, kind, line in found)


class _Placer:
    """Turns a line of a record's own text into a line of its file."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._after: dict[tuple[int, str], str] = {}

    def line(self, record: Record, line: int) -> int | None:
        if record.action in ("read", "write"):
            return line + int(record.details.get("first_line", 1)) - 1
        if record.action == "diff":
            return patching.new_line_number(self._files.texts(record)[1] or "", line)
        text, code = self._text_after(record), lines.plain(_code(self._files.store, record))
        if (start := text.find(code)) >= 0:
            return text.count("\n", 0, start) + line
        start = text.find(code.split("\n")[line - 1])
        return None if start < 0 else text.count("\n", 0, start) + 1

    def _text_after(self, record: Record) -> str:
        key = (record.event, record.path)
        if key not in self._after:
            history = self._files.history(record.path)
            own = [at for at, other in enumerate(history.records) if other.event == record.event]
            state = history.state_after(history.records[: max(own, default=-1) + 1])
            self._after[key] = lines.plain(state.text or "")
        return self._after[key]
