"""Backup files: a copy of history.db, with one more table for the files that belong to it.

Nothing in a backup is trusted. Each value is checked, each text is redacted again, and nothing is
imported that recall would run or read: no resume command, link, place or plugin state.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby, islice
from typing import Annotated, Literal, NamedTuple

import apsw
import msgspec

from recall.caller import Caller
from recall.errors import RecallError
from recall.privacy.redaction import Redactor
from recall.records import EVENT_TYPES, KINDS, LATEST_TIME
from recall.store import choices, connection, history_schema
from recall.store.blocks import BlockReader
from recall.store.connection import DAMAGE, Database, number_list
from recall.store.database import Store
from recall.store.history import sessions
from recall.store.history.incoming import COPIED_FIELDS, NewChange, NewEvent, SessionPart, UnitName
from recall.store.history.recognition import Recogniser
from recall.store.history.writer import ForeignUnit, NumberedEvent, Writer
from recall.store.history_schema import IMPORTED, LIVE, NOT_REPLACED, SUPERSEDED
from recall.store.rewrite import damage, delete, salvage, scrub

# What only means something on this machine.
_LEAVE_BEHIND = """
DELETE FROM cursors; DELETE FROM locations; DELETE FROM sources; DELETE FROM ignored_sessions;
DELETE FROM meta WHERE key NOT IN ('epoch', 'revision', 'redaction', 'folder');
DELETE FROM units WHERE id NOT IN (SELECT unit FROM events UNION SELECT unit FROM session_units);
DELETE FROM withheld_units; UPDATE units SET stamp = NULL;
DROP TABLE IF EXISTS attachments;
CREATE TABLE attachments (name TEXT PRIMARY KEY, content BLOB NOT NULL);
"""

_EVENTS_AT_ONCE = 500
_UNREADABLE = (*DAMAGE, apsw.SQLError, msgspec.ValidationError, ValueError, TypeError)

_Time = Annotated[int, msgspec.Meta(ge=0, le=LATEST_TIME)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 48)]


def write(store: Store, path: str, attachments: dict[str, bytes]) -> tuple[int, int]:
    """Fill an empty file with the store as of one moment. Returns its sessions and events."""
    store.history.execute("VACUUM INTO ?", (connection.uri(path, "mode=rw"),))
    with closing(connection.connect(path, writable=True)) as db:
        db.execute("PRAGMA journal_mode = MEMORY; PRAGMA secure_delete = ON").fetchall()
        with db.transaction():
            delete.drop_page_copies(db)  # the pages themselves go along
            db.execute(_LEAVE_BEHIND)
            db.set_meta("origin", _origin(store.caller))
            db.executemany("INSERT INTO attachments VALUES (?, ?)", attachments.items())
        damage.check_history(db)
        counts: tuple[int, int] = db.rows(
            "SELECT count(*), coalesce(sum(events), 0) FROM sessions WHERE events > 0"
        )[0]
    return counts


class NotABackupError(RecallError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} is not a recall backup. `recall export --to FILE` makes one.")


@contextmanager
def opened(caller: Caller, path: str) -> Iterator[tuple[Database, salvage.Salvaged | None]]:
    """A backup or a history.db in today's format, salvaged if need be. The file is only read."""
    with ExitStack() as stack:
        try:
            connection.require_content(path)
            db = stack.enter_context(closing(connection.connect(path, writable=False)))
            db.execute("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; BEGIN")
            if db.value("PRAGMA application_id") != history_schema.APPLICATION_ID or _has_code(db):
                raise NotABackupError(path)
            if history_schema.version_of(db, path) < history_schema.VERSION:
                copy = stack.enter_context(closing(Database(":memory:")))
                with copy.backup("main", db, "main") as backup:
                    backup.step()
                history_schema.migrate(db := copy)
            is_sound = not damage.in_history(db)
        except (*DAMAGE, apsw.SQLError, apsw.IOError, apsw.CantOpenError, UnicodeDecodeError):
            is_sound = False
        if is_sound:
            yield db, None
            return
    with salvage.salvaged(caller, path) as (db, outcome):
        if not (outcome.saved or outcome.lost or db.value("SELECT 1 FROM purged LIMIT 1")):
            raise NotABackupError(path)
        yield db, outcome


def is_from_here(caller: Caller, other: Database) -> bool | None:
    """None if the file does not say, or is of another store in this home."""
    said = {other.get_meta("machine"), other.get_meta("origin")} - {None}
    if said and said.isdisjoint({choices.machine(caller), _origin(caller)}):
        return False
    return True if said and other.get_meta("folder") in (None, choices.folder(caller)) else None


def _origin(caller: Caller) -> str:
    """Not the machine's name itself, or whoever has a backup could pose as its store."""
    return hashlib.sha256(choices.machine(caller).encode()).hexdigest()


def adopt_sources(store: Store, other: Database) -> None:
    """Only this machine's own former store says what to read. Others may say what not to."""
    theirs = choices.of_sources(other)
    if other.get_meta("machine") == choices.machine(store.caller):
        theirs.meta.extend(other.rows("SELECT key, value FROM meta WHERE key GLOB 'secrets:*'"))
    else:
        theirs = choices.Choices([row for row in theirs.meta if row[1] == 0], [], [])
    with store.history.transaction():
        choices.add(store.history, theirs)
        store.history.execute("DELETE FROM meta WHERE key GLOB 'cache:*'")


def _has_code(db: Database) -> bool:
    """Whether reading it could run anything: recall itself makes only plain tables."""
    return bool(
        db.value("SELECT 1 FROM sqlite_schema WHERE type NOT IN ('table', 'index') OR NOT rootpage")
    )


def attachments(db: Database) -> dict[str, bytes]:
    if not db.value("SELECT 1 FROM pragma_table_list WHERE name = 'attachments'"):
        return {}
    return dict(
        db.rows(
            "SELECT name, CAST(content AS BLOB) FROM attachments"
            " WHERE typeof(name) = 'text' AND content NOT NULL"
        )
    )


class _BackupSession(NamedTuple):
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
    anchor: str | None = None
    born: int | None = None
    projects: list[str] | None = None


class _BackupEvent(NamedTuple):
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


class ImportOutcome(NamedTuple):
    sessions: int  # those that gained events
    events: int
    unreadable: int  # sessions that make no sense
    lost: int = 0  # events that are known to be damaged in the other store


def merge(store: Store, other: Database, redactor: Redactor) -> ImportOutcome:
    """All or nothing, but for the sessions that cannot be read."""
    db = store.history
    merger = _Importer(store, other, redactor)
    theirs = sessions.all_rows(other)
    gains, unreadable = [], 0
    with db.transaction():
        for done, session in enumerate(theirs, 1):
            try:
                with db:  # a savepoint
                    gains.append(merger.merge_session(session))
            except _UNREADABLE:
                merger.writer.forget_rolled_back()
                unreadable += 1
            store.observer.advance("Importing", done, len(theirs))
        merger.writer.settle()
    return ImportOutcome(sum(map(bool, gains)), sum(gains), unreadable)


class _Importer:
    def __init__(self, store: Store, other: Database, redactor: Redactor) -> None:
        self.writer = Writer(store)
        self._db = store.history
        self._other = other
        self._blocks = BlockReader(other)
        self._redactor = redactor
        self._recogniser = Recogniser(
            store, set(other.rows("SELECT source, native_id FROM sessions"))
        )

    def merge_session(self, theirs: int) -> int:
        self._redactor.found.clear()
        source, part = self._describe(theirs)
        events = msgspec.convert(
            self._other.rows(
                f"SELECT {', '.join(_BackupEvent._fields)} FROM events e"
                f" WHERE session = ? AND {NOT_REPLACED} ORDER BY number",
                (theirs,),
            ),
            list[_BackupEvent],
        )
        units = {row: self._unit(row) for row in {event.unit for event in events}}
        if events:
            unit = UnitName(source, IMPORTED, units[events[-1].unit].path)
            part, events = self._recognised(unit, part, events)
        news = self._not_held(source, part.native_id, events)
        before = self.writer.added
        for row, run in groupby(news, key=lambda event: event.unit):
            while some := list(islice(run, _EVENTS_AT_ONCE)):
                placed = [NumberedEvent(self._read(e), e.number, e.turn, e.standing) for e in some]
                found = tuple(self._redactor.found.items())
                self.writer.restore(source, units[row], part._replace(secrets=found), placed)
        if events and not news:  # its title may be new
            self.writer.restore(source, units[events[-1].unit], part, [])
        return self.writer.added - before

    def _recognised(
        self, unit: UnitName, part: SessionPart, events: list[_BackupEvent]
    ) -> tuple[SessionPart, list[_BackupEvent]]:
        """With the id, digests and times that this store has for the same session."""
        if not self._recogniser.concerns(unit, part):
            return part, events
        read = [self._read(event)._replace(position=at) for at, event in enumerate(events)]
        part = self._recogniser.part(unit, part._replace(events=read))
        ours = [events[e.position]._replace(digest=e.digest, time=e.time) for e in part.events]
        return part._replace(events=[]), ours

    def _describe(self, theirs: int) -> tuple[str, SessionPart]:
        found = self._other.execute(
            f"SELECT {', '.join(_BackupSession._fields)} FROM sessions WHERE id = ?", (theirs,)
        ).get
        source, *fields, details = msgspec.convert(found, _BackupSession)
        known = msgspec.to_builtins(msgspec.convert(json.loads(details), _Details))
        return source, SessionPart._make([*fields, known, [], (), False]).redacted(self._redactor)

    def _unit(self, theirs: int) -> ForeignUnit:
        found = self._other.execute(
            f"SELECT {', '.join(ForeignUnit._fields)} FROM units WHERE id = ?", (theirs,)
        ).get
        unit = msgspec.convert(found, ForeignUnit)
        # A better rank than any reader's would hide what this machine has read.
        return unit._replace(rank=max(0, unit.rank))

    def _not_held(
        self, source: str, native_id: str, events: list[_BackupEvent]
    ) -> list[_BackupEvent]:
        """The events that this store lacks. Those that it imported before may now be superseded."""
        db = self._db
        session = db.value(
            "SELECT id FROM sessions WHERE native_id = ? AND source = ?", (native_id, source)
        )
        held = Counter(db.column("SELECT digest FROM events WHERE session = ?", (session,)))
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

    def _read(self, event: _BackupEvent) -> NewEvent:
        if event.start + event.length > len(self._blocks.whole(event.block)):
            raise ValueError("its text is missing")
        texts = scrub.texts_at(
            self._other, self._blocks, event.id, event.block, event.start, event.length
        )
        changes = []
        for _, path, action, details, old, text in texts.changes:
            checked = [path, action, json.loads(details or "{}")]
            msgspec.convert(checked, tuple[str, str, dict[str, str | int | float | bool]])
            changes.append(NewChange(path, action, details, old, text))
        copied = {name: getattr(event, name) for name in COPIED_FIELDS}
        return NewEvent(**copied, text=texts.text, changes=tuple(changes)).redacted(self._redactor)
