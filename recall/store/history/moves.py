"""Following the notes and chats whose id is a hash of their file's path to another path.

A note moves only when its old file has gone, since unrelated projects share boilerplate. A chat is
the same wherever it has the same `anchor` and prompts. Each keeps the id that it was stored under.
"""

import json
import os
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from recall.paths import is_within
from recall.privacy.ignore import IgnoreRules
from recall.projects import find_repository
from recall.records import PROMPTS
from recall.store.blocks import BlockReader
from recall.store.connection import Database
from recall.store.database import Store
from recall.store.history import exclusions, sessions
from recall.store.history.incoming import NewEvent, SessionPart, UnitName
from recall.store.history_schema import IMPORTED, LIVE, SUPERSEDED

_NOTE_KINDS = ("memory", "note")
_WIDEST_ZONE_CHANGE = 26 * 3_600_000
_MASK = b"[REDACTED"


class _Stored(NamedTuple):
    """What is compared of a stored event."""

    type: str
    tool: str | None
    line: int | None
    digest: int
    standing: int
    text: bytes


class _Known(NamedTuple):
    name: str
    project: str | None
    path: str
    anchor: str | None  # None if an earlier recall stored it
    started: int


class Moves:
    def __init__(self, store: Store, foreign: set[tuple[str, str]]) -> None:
        self._store = store
        self._db = store.history
        self._foreign = foreign
        self._known: dict[str, dict[str, list[_Known]]] = {}  # by source and file name
        self._left: dict[tuple[str, str], tuple[bool, set[bytes]] | None] = {}
        self._purged = _Purged(store)

    @cached_property
    def _rules(self) -> IgnoreRules:
        return IgnoreRules(self._store.caller)

    def concerns(self, unit: UnitName, part: SessionPart) -> bool:
        if "anchor" in part.details or _is_note_at(unit.path, part.kind, part.native_id):
            return True
        # An older backup's chats have no anchor.
        return unit.reader == IMPORTED and any(known.anchor for known in self._alike(unit))

    def place(self, unit: UnitName, part: SessionPart, stamp: str | None) -> SessionPart:
        db, source, is_note = self._db, unit.source, part.kind in _NOTE_KINDS
        if is_note:
            part = part._replace(details={**part.details, "anchor": ""})
        if part.is_ignored:
            return part
        name = sessions.stored_id(db, source, part.native_id)
        session = self._row(source, name)
        # A new note where one used to be, which has since moved on.
        is_taken = is_note and unit.reader != IMPORTED and self._is_elsewhere(session, unit)
        if is_taken or not (session or self._purged.has(source, name)):
            fresh = _id_at(unit.path, name) if is_taken else name
            name = (self._note_of if is_note else self._chat_of)(unit, part) or fresh
            if not (session := self._row(source, name)):
                self._purged.extend_to(name, unit, part, stamp)
            if not (session or is_note):
                known = _Known(name, part.project, unit.path, part.details.get("anchor"), 0)
                self._alike(unit).append(known)
            if name != part.native_id:
                sessions.add_alias(db, source, part.native_id, name)
        part = part._replace(native_id=name)
        if not session:
            if self._purged.has(source, name):  # it may be edited before it moves
                contents = _contents(source, part.details.get("anchor"), part.events)
                _mark(self._store, contents, unit.path)
            return part
        if is_note and unit.reader != IMPORTED:
            self._left[source, name] = None
            self._leave_old_files(session, unit)
        part = self._with_projects(session, part)
        return part if is_note else self._in_stored_zone(session, part)

    def _row(self, source: str, name: str) -> int | None:
        sql = "SELECT id FROM sessions WHERE native_id = ? AND source = ?"
        row: int | None = self._db.value(sql, (name, source))
        return row

    def _alike(self, unit: UnitName) -> list[_Known]:
        """The source's sessions from files of this name. A backup's own are distinct there."""
        if unit.source not in self._known:
            by_name = self._known[unit.source] = defaultdict[str, list[_Known]](list)
            for known in map(
                _Known._make,
                self._db.rows(
                    "SELECT native_id, project, path, details ->> 'anchor', started FROM sessions"
                    " WHERE source = ? AND path NOT NULL",
                    (unit.source,),
                ),
            ):
                if (unit.source, known.name) not in self._foreign:
                    by_name[os.path.basename(known.path)].append(known)
        return self._known[unit.source][os.path.basename(unit.path)]

    def _files(self, session: int | None) -> list[tuple[str, bool]]:
        """Those of its files that exist here, and whether each is still read."""
        found = self._db.rows(
            "SELECT path, coalesce(stamp, problem) NOT NULL FROM session_units"
            f" JOIN units ON id = unit WHERE session = ? AND reader != {IMPORTED} AND NOT gone",
            (session,),
        )
        return [(path, is_read) for path, is_read in found if os.path.isfile(path)]

    def _is_elsewhere(self, session: int | None, unit: UnitName) -> bool:
        paths = [path for path, _ in self._files(session)]
        return bool(paths) and unit.path not in paths

    def _note_of(self, unit: UnitName, part: SessionPart) -> str | None:
        lines = _lines(part.events)
        sections = {b"%d" % event.digest for event in part.events}
        found = []
        for known in self._alike(unit):
            if not (left := self._if_left(unit, known)):
                continue
            has_vanished, theirs = left
            shared = len((lines | sections) & theirs)
            is_same_project = self._are_one_project(known.project, part.project)
            if is_same_project:
                is_same = 2 * shared > min(len(lines), len(theirs))
            elif unit.reader == IMPORTED:  # as below, but it is the backup's file that has gone
                was_here = is_within(unit.path, self._store.caller.home)
                is_same = was_here and not os.path.exists(unit.path) and lines <= theirs
            else:  # only all of its text tells a renamed project from another with that template
                is_same = has_vanished and shared == len(theirs)
            if shared and is_same:
                ending = len(os.path.commonprefix([known.path[::-1], unit.path[::-1]]))
                found.append((is_same_project, shared / len(lines | theirs), ending, known.name))
        if not found:
            return None
        name = max(found)[-1]
        self._left[unit.source, name] = None
        return name

    def _are_one_project(self, one: str | None, other: str | None) -> bool:
        """Also if they lie at the same place in this home and in another."""
        home = self._store.caller.home.rstrip("/")
        if not (one and other) or one == other:
            return True
        return any(
            is_within(a, home) and not is_within(b, home) and b.endswith(a[len(home) :])
            for a, b in ((one, other), (other, one))
        )

    def _if_left(self, unit: UnitName, known: _Known) -> tuple[bool, set[bytes]] | None:
        """For a note whose file is not read here: whether that was seen to go, and its lines."""
        key = (unit.source, known.name)
        if key not in self._left:
            session = self._row(*key)
            files = self._files(session)
            is_candidate = (
                (known.anchor == "" or known.name == _id_at(known.path, ""))
                and (unit.reader == IMPORTED or not any(is_read for _, is_read in files))
                and not self._rules.covers_project(known.project)
            )
            self._left[key] = None
            if session and is_candidate:
                was_here = unit.reader != IMPORTED and sessions.was_read_here(self._db, session)
                live = [e for e in _events(self._db, session) if e.standing == LIVE]
                # More may be masked than on reading. Digests stand in if no other line is left.
                lines = {line for line in _lines(live) if _MASK not in line}
                self._left[key] = (
                    was_here and not files,
                    lines or {b"%d" % e.digest for e in live},
                )
        return self._left[key]

    def _chat_of(self, unit: UnitName, part: SessionPart) -> str | None:
        anchor, started = part.details.get("anchor"), part.details.get("started_at")
        for known in self._alike(unit):
            if anchor and known.anchor:
                is_same = anchor == known.anchor
            elif started and abs(started - known.started) > _WIDEST_ZONE_CHANGE:
                continue
            elif anchor:
                is_same = known.name == _id_at(known.path, anchor)
            else:
                is_same = part.native_id == _id_at(unit.path, known.anchor or "")
            session = self._row(unit.source, known.name) if is_same else None
            if session and not self._rules.covers_project(known.project):
                theirs = _events(self._db, session)
                ours = {e.digest for e in _with_digests_of(theirs, part.events) if e in PROMPTS}
                stored = {e.digest for e in theirs if e in PROMPTS and e.standing == LIVE}
                if (stored <= ours or ours <= stored) and (stored or started):
                    return known.name
        return None

    def _leave_old_files(self, session: int, unit: UnitName) -> None:
        """Another note may come to their paths. What this file still says is live again at once."""
        self._db.execute(
            "DELETE FROM session_units WHERE session = ?"
            f" AND (SELECT path != ? AND reader != {IMPORTED} FROM units WHERE id = unit)",
            (session, unit.path),
        )
        if self._db.changes():
            self._db.execute(
                f"UPDATE events SET standing = {SUPERSEDED}"
                f" WHERE session = ? AND standing = {LIVE}",
                (session,),
            )

    def _with_projects(self, session: int, part: SessionPart) -> SessionPart:
        """Record each project that it was in, so that `--repo` finds it under all of them."""
        [(project, listed)] = self._db.rows(
            "SELECT project, details ->> 'projects' FROM sessions WHERE id = ?", (session,)
        )
        details = dict(part.details)
        projects = {
            project,
            part.project,
            *json.loads(listed or "[]"),
            *details.pop("projects", ()),
        }
        if len(projects := projects - {None}) > 1:
            self._db.execute(
                "UPDATE sessions SET details = json_set(details, '$.projects', json(?))"
                " WHERE id = ?",
                (json.dumps(sorted(projects)), session),
            )
        return part._replace(details=details)

    def _in_stored_zone(self, session: int, part: SessionPart) -> SessionPart:
        """Its times name no zone, so they stay as they were first read."""
        sql = "SELECT details ->> 'started_at' FROM sessions WHERE id = ?"
        stored, stated = self._db.value(sql, (session,)), part.details.get("started_at")
        if not (stored and stated):
            return part
        events = _with_digests_of(_events(self._db, session), part.events)
        return part._replace(
            details={**part.details, "started_at": stored},
            events=[event._replace(time=event.time + stored - stated) for event in events],
        )


class _Purged:
    """Knows a purged note or chat under a new id: by its content, or by where it was."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.history
        self._withheld: dict[str, list[tuple[str, str | None]]] = {}
        self._foreign_folders: dict[str, set[str]] = {}

    def has(self, source: str, name: str) -> bool:
        return bool(exclusions.purged_among(self._db, [exclusions.session_mark(source, name)]))

    def extend_to(self, name: str, unit: UnitName, part: SessionPart, stamp: str | None) -> None:
        """Mark under this name what was purged under another."""
        db, anchor = self._db, part.details.get("anchor")
        if anchor is None or not db.value("SELECT 1 FROM purged LIMIT 1"):
            return
        own = exclusions.session_mark(unit.source, name)
        contents = _contents(unit.source, anchor, part.events)
        marked = exclusions.purged_among(db, contents)
        tail = self._tail(unit.path, part.project)
        if not anchor and marked and self._is_boilerplate(unit, part, tail, marked):
            marked = set()
        former = self._former_paths(unit, tail, stamp, is_note=not anchor)
        if (marked and (anchor or len(marked) == len(contents))) or any(
            self.has(unit.source, _id_at(path, anchor)) for path in former
        ):
            exclusions.add_purged(db, [own])
        elif 2 * len(marked) >= len(contents):
            # The purged note with more text, or another made from its template.
            exclusions.add_purged(db, [exclusions.content_mark(own, contents[m]) for m in marked])

    def _tail(self, path: str, project: str | None) -> str:
        """The end of the path that stays when the home is renamed."""
        home = self._store.caller.home
        above = os.path.dirname(project) if project and is_within(path, project) else home
        return path.removeprefix(above.rstrip("/")) if is_within(path, above) else path

    def _withheld_files(self, source: str) -> list[tuple[str, str | None]]:
        if source not in self._withheld:
            self._withheld[source] = self._db.rows(
                "SELECT path, stamp FROM units WHERE source = ? AND id IN withheld_units", (source,)
            )
        return self._withheld[source]

    def _is_boilerplate(
        self, unit: UnitName, part: SessionPart, tail: str, marked: set[int]
    ) -> bool:
        """Whether the purged notes with this text are all still there, in unrelated projects."""
        origins = [
            path
            for path, _ in self._withheld_files(unit.source)
            if exclusions.purged_among(self._db, [_at(path, mark) for mark in marked])
        ]
        return bool(origins) and all(
            os.path.isfile(path)
            and not path.endswith(tail)
            and (find_repository(self._store.caller, os.path.dirname(path)) or "")
            != part.repository
            for path in origins
        )

    def _former_paths(
        self, unit: UnitName, tail: str, stamp: str | None, *, is_note: bool
    ) -> list[str]:
        """Where the file may have been. An earlier recall marked only the id, not the content."""
        withheld = dict(self._withheld_files(unit.source))
        paths = [
            path
            for path, was in withheld.items()
            if os.path.basename(path) == os.path.basename(unit.path)
            and not os.path.isfile(path)
            and (
                not is_note
                or (stamp and was == stamp)
                or (path.endswith(tail) and not os.path.isdir(path.removesuffix(tail) or "/"))
            )
        ]
        folder = f"/{tail.split('/')[1]}/" if tail.count("/") > 1 else "\0"
        if folder not in self._foreign_folders:
            self._foreign_folders[folder] = {
                place.rpartition(folder)[0] for place in self._foreign_places if folder in place
            }
        abroad = (above + tail for above in self._foreign_folders[folder])
        return paths + [path for path in abroad if path not in withheld]

    @cached_property
    def _foreign_places(self) -> set[str]:
        found = self._db.rows(
            "SELECT u.path, project FROM units u JOIN session_units ON unit = u.id"
            f" JOIN sessions s ON s.id = session WHERE reader = {IMPORTED}"
        )
        return {place for path, project in found for place in (path, f"{project}/")}


def mark_purged(store: Store, session: int) -> None:
    path = store.history.value("SELECT path FROM sessions WHERE id = ?", (session,))
    _mark(store, content_marks(store.history, session), path)


def content_marks(db: Database, session: int) -> dict[int, int]:
    """What tells a stored note or chat under any id. Empty for other sessions."""
    [(source, name, kind, path, anchor)] = db.rows(
        "SELECT source, native_id, kind, path, details ->> 'anchor' FROM sessions WHERE id = ?",
        (session,),
    )
    is_movable = anchor is not None or _is_note_at(path or "", kind, name)
    return _contents(source, anchor or "", _events(db, session)) if is_movable else {}


def _mark(store: Store, contents: dict[int, int], path: str) -> None:
    exclusions.add_purged(store.history, [*contents, *(_at(path, mark) for mark in contents)])


def _at(path: str, mark: int) -> int:
    return exclusions.mark("at", path, mark)


def _contents(
    source: str, anchor: str | None, events: list[NewEvent] | list[_Stored]
) -> dict[int, int]:
    """Marks for a note's sections or a chat's prompts, each with its event's digest."""
    if anchor == "":
        return {exclusions.mark("section", source, e.digest): e.digest for e in events}
    prompts = [event for event in events if anchor and event in PROMPTS]
    return {exclusions.mark("prompt", source, anchor, e.text): e.digest for e in prompts}


def _id_at(path: str, anchor: str) -> str:
    """As `recall.note` makes it."""
    import hashlib

    return hashlib.sha256((path + anchor).encode(errors="replace")).hexdigest()[:16]


def _is_note_at(path: str, kind: str | None, name: str) -> bool:
    return kind in _NOTE_KINDS and name == _id_at(path, "")


def _events(db: Database, session: int) -> list[_Stored]:
    blocks = BlockReader(db)
    found = db.rows(
        "SELECT type, tool, line, digest, standing, block, start, length FROM events"
        " WHERE session = ? ORDER BY standing DESC, position",
        (session,),
    )
    return [_Stored._make((*row[:5], blocks.read(*row[5:]))) for row in found]


def _lines(events: list[NewEvent] | list[_Stored]) -> set[bytes]:
    return {line.strip() for event in events for line in event.text.splitlines()} - {b""}


def _with_digests_of(stored: list[_Stored], events: list[NewEvent]) -> list[NewEvent]:
    """A digest covers the time, so under another zone only the text tells an event."""
    held = {event.digest for event in stored}
    by_text = {(event.type, event.text): event.digest for event in stored}
    # More may be masked than on reading. The last event may also have grown.
    by_line = {(e.type, e.line): e.digest for e in stored[:-1] if _MASK in e.text}

    def digest(e: NewEvent) -> int:
        return by_text.get((e.type, e.text)) or by_line.get((e.type, e.line)) or e.digest

    return [e if e.digest in held else e._replace(digest=digest(e)) for e in events]
