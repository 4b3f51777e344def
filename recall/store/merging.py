"""Adding another store's sessions to this one.

Nothing in the other store is trusted. Each value is checked, each text is redacted again, and
nothing is taken that recall would run or read: no resume command, link, place or plugin state.
"""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Annotated, Literal, NamedTuple

import apsw
import msgspec

from recall.ingest.redaction import Redactor
from recall.progress import Observer
from recall.records import EVENT_TYPES, KINDS
from recall.store import marks, rewriting
from recall.store.blocks import BlockReader
from recall.store.connection import DAMAGE, column, number_list, rows, transaction, value
from recall.store.database import Store
from recall.store.history_schema import IMPORTED, LIVE, REPLACED, SUPERSEDED
from recall.store.incoming import NewChange, NewEvent, SessionPart
from recall.store.scrubbing import redact_json
from recall.store.writer import ForeignUnit, Placed, Writer

_EVENTS_AT_ONCE = 500
_UNREADABLE = (*DAMAGE, apsw.SQLError, msgspec.ValidationError, ValueError, TypeError)

_Time = Annotated[int, msgspec.Meta(ge=0, le=32_503_680_000_000)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 48)]


class _Session(NamedTuple):
    source: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]+\Z")]
    native_id: str
    kind: Literal[KINDS]  # type: ignore[valid-type]
    project: str | None
    repository: str | None
    title: str | None
    parent: str | None
    relation: Literal["fork", "subagent"] | None
    details: str


class _Details(msgspec.Struct, omit_defaults=True):
    started_at: _Time | None = None
    ended_at: _Time | None = None
    resumable: bool | None = None
    model: str | None = None
    tokens_in: int | float | None = None
    tokens_out: int | float | None = None
    cache_read: int | float | None = None
    cache_write: int | float | None = None
    cost_usd: int | float | None = None


class _Event(NamedTuple):
    type: Literal[EVENT_TYPES]  # type: ignore[valid-type]
    time: _Time
    tool: str | None
    call: int | None
    shell: Literal[0, 1]
    error: Literal[0, 1]
    branch: Literal[0, 1]
    copied: Literal[0, 1]
    key: int | None
    digest: int
    position: int
    line: int | None
    number: _Count
    turn: _Count
    standing: Literal[0, 1]
    unit: int
    id: int
    block: int
    start: _Count
    length: _Count


class Outcome(NamedTuple):
    sessions: int  # those that gained events
    events: int
    unreadable: int  # sessions that are damaged in the other store


def merge(store: Store, other: apsw.Connection, redactor: Redactor, observer: Observer) -> Outcome:
    """All or nothing, but for the sessions that cannot be read. Needs the index lock."""
    db = store.history
    merger = _Merger(store, other, redactor)
    sessions = rewriting.all_sessions(other)
    gains, unreadable = [], 0
    with transaction(db):
        for done, session in enumerate(sessions, 1):
            try:
                with db:  # a savepoint
                    gains.append(merger.merge_session(session))
            except _UNREADABLE:
                merger.writer.forget_rolled_back()
                unreadable += 1
            observer.advance("Importing", done, len(sessions))
        merger.writer.settle()
        _adopt_marks(db, other)
    return Outcome(sum(map(bool, gains)), sum(gains), unreadable)


class _Merger:
    def __init__(self, store: Store, other: apsw.Connection, redactor: Redactor) -> None:
        self.writer = Writer(store)
        self._db = store.history
        self._other = other
        self._blocks = BlockReader(other)
        self._redactor = redactor

    def merge_session(self, theirs: int) -> int:
        source, part = self._describe(theirs)
        events = msgspec.convert(
            rows(
                self._other,
                f"SELECT {', '.join(_Event._fields)} FROM events"
                f" WHERE session = ? AND standing != {REPLACED} ORDER BY number",
                (theirs,),
            ),
            list[_Event],
        )
        news = self._not_held(source, part.native_id, events)
        units = {row: self._unit(row) for row in {event.unit for event in events}}
        before = self.writer.added
        for row, run in groupby(news, key=lambda event: event.unit):
            while some := list(islice(run, _EVENTS_AT_ONCE)):
                placed = [Placed(self._read(e), e.number, e.turn, e.standing) for e in some]
                self.writer.restore(source, units[row], part, placed)
        if events and not news:  # its title may be new
            self.writer.restore(source, units[events[-1].unit], part, [])
        return self.writer.added - before

    def _describe(self, theirs: int) -> tuple[str, SessionPart]:
        found = self._other.execute(
            f"SELECT {', '.join(_Session._fields)} FROM sessions WHERE id = ?", (theirs,)
        ).get
        source, *fields, details = msgspec.convert(found, _Session)
        known = msgspec.to_builtins(msgspec.convert(json.loads(details), _Details))
        return source, SessionPart._make(self._redactor.redact_value([*fields, known, []]))

    def _unit(self, theirs: int) -> ForeignUnit:
        found = self._other.execute(
            f"SELECT {', '.join(ForeignUnit._fields)} FROM units WHERE id = ?", (theirs,)
        ).get
        unit = msgspec.convert(found, ForeignUnit)
        # A better rank than any reader's would hide what this machine has read.
        return unit._replace(rank=max(0, unit.rank))

    def _not_held(self, source: str, native_id: str, events: list[_Event]) -> list[_Event]:
        """The events that this store lacks. Those that it imported before may now be superseded."""
        db = self._db
        session = value(
            db, "SELECT id FROM sessions WHERE native_id = ? AND source = ?", (native_id, source)
        )
        held = Counter(column(db, "SELECT digest FROM events WHERE session = ?", (session,)))
        superseded = {e.digest for e in events} - {e.digest for e in events if e.standing == LIVE}
        db.execute(
            f"UPDATE events SET standing = {SUPERSEDED} WHERE session = ? AND standing = {LIVE}"
            f" AND unit IN (SELECT id FROM units WHERE reader = {IMPORTED})"
            " AND digest IN (SELECT value FROM json_each(?))",
            (session, number_list(superseded)),
        )
        news = []
        for event in events:
            held[event.digest] -= 1
            if held[event.digest] < 0:
                news.append(event)
        return news

    def _read(self, event: _Event) -> NewEvent:
        redactor = self._redactor
        if event.start + event.length > len(self._blocks.whole(event.block)):
            raise ValueError("its text is missing")
        texts = rewriting.texts_at(self._other, self._blocks, *event[-4:])
        changes = []
        for _, path, action, details, old, text in texts.changes:
            checked = [path, action, json.loads(details or "{}")]
            msgspec.convert(checked, tuple[str, str, dict[str, str | int | float | bool]])
            changes.append(
                NewChange(
                    path=redactor.redact_value(path),
                    action=redactor.redact_value(action),
                    details=details and redact_json(redactor, details),
                    old=old and redactor.redact(old),
                    text=text and redactor.redact(text),
                )
            )
        read = NewEvent._make((*event[:12], redactor.redact(texts.text), tuple(changes)))
        return read._replace(tool=redactor.redact_value(event.tool))


def _adopt_marks(db: apsw.Connection, other: apsw.Connection) -> None:
    """What was purged there stays out here too, unless it is already stored here."""
    theirs = set(column(other, "SELECT mark FROM purged WHERE typeof(mark) = 'integer'"))
    theirs -= marks.purged_among(db, theirs)
    if theirs:
        theirs.difference_update(_marks_of_stored(db))
        marks.add_purged(db, theirs)


def _marks_of_stored(db: apsw.Connection) -> Iterator[int]:
    for session, source, native_id, title in rows(
        db, "SELECT id, source, native_id, title FROM sessions"
    ):
        scopes = (own := marks.of_session(source, native_id), marks.of_source(source))
        yield from (own, marks.of_title(own)) if title else (own,)
        for event in db.execute(
            "SELECT digest, type, key, line, time FROM events WHERE session = ?", (session,)
        ):
            yield from marks.of_event(scopes, *event)
