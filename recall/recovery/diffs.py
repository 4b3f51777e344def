"""Agents' changes as unified diffs, and a file's versions."""

from collections.abc import Iterator
from itertools import islice
from os.path import commonprefix

from recall.filters import Filters
from recall.recovery import lines, patching, replay
from recall.recovery.files import FileHistory, Files, Transition
from recall.recovery.replay import FileState
from recall.results import Change, Version
from recall.store.database import Store
from recall.store.history import events, file_records, sessions
from recall.store.history.file_records import Record
from recall.store.history.scope import Scope

_CONTEXT = 3
# Pairs of lines. Matching can take time in proportion, so a larger change is shown as a rewrite.
_MOST_COMPARED = 25_000_000


def changes(
    store: Store, filters: Filters, limit: int, offset: int, *, typed: str | None
) -> list[Change]:
    """Newest first."""
    files, scope = Files(store, filters), Scope(store, filters)
    if typed is None:
        places = _newest(files, scope)
    else:
        history = files.find(typed)
        firsts = {r.event: r for r in reversed(history.records) if replay.is_change(r)}
        kept = file_records.within(store, scope, list(firsts))
        places = ((history, event) for event in firsts if event in kept)
    return [_change(*place) for place in islice(places, offset, offset + limit)]


def _newest(files: Files, scope: Scope) -> Iterator[tuple[FileHistory, int]]:
    for batch in events.in_batches(events.newest(files.store, scope, events.FILE_CHANGES)):
        paths: dict[int, dict[str, None]] = {event: {} for event in batch}
        for record in file_records.of_events(files.store, batch):
            paths[record.event][record.path] = None
        for event in batch:
            for history in map(files.history, paths[event]):
                if any(r.event == event and replay.is_change(r) for r in history.records):
                    yield history, event


def of_event(store: Store, event_row: int) -> list[Change]:
    """The changes that a tool call, or its result, made. Empty if it made none."""
    both = [event_row, *file_records.partners(store, [event_row]).values()]
    records = file_records.of_events(store, both)
    places = {(r.path, r.event) for r in replay.effective(records) if replay.is_change(r)}
    if not places:  # as for most calls, and `Files` starts with a scan for moves
        return []
    files = Files(store)
    # A fork's copy is in no file's history, so it is shown on its own.
    return [_change(files.history(path), event, records) for path, event in sorted(places)]


def changed_in(store: Store, session_row: int) -> list[str]:
    """The paths that a session changed, in the order it first did."""
    records = replay.effective(file_records.changes_in(store, session_row))
    made = [r for r in records if not replay.is_unanswered(r)]
    return list(dict.fromkeys(p for r in made for p in (r.path, r.details.get("to")) if p))


def _change(history: FileHistory, event: int, spare: list[Record] | None = None) -> Change:
    def own(records: list[Record]) -> list[Record]:
        named = [r for r in records if history.path in (r.path, r.details.get("to"))]
        return [r for r in named if r.event == event and replay.is_change(r)]

    records = own(history.records)
    before = FileState()
    if records:
        before = history.state_after(history.records[: history.records.index(records[0])])
    records = records or own(spare or [])
    *_, transition = history.transitions(records, before)
    hunks = _hunks(history, transition, records)
    first, action = records[0], _action(transition)
    old_name = "/dev/null" if action == "create" else first.path
    new_name = "/dev/null" if action == "delete" else first.details.get("to", first.path)
    diff = "".join([f"--- {old_name}\n+++ {new_name}\n", *hunks])
    place = sessions.public_place(history.files.store, first.session, first.number, first.time)
    added, removed = _counts(hunks)
    return Change(
        **place, path=history.path, action=action, added=added, removed=removed, diff=diff
    )


def _action(transition: Transition) -> str:
    record, before, after = transition
    if "to" in record.details:
        return "move"
    if after.is_deleted:
        return "delete"
    if not replay.is_change(record):
        return "read" if before.is_partial or before.text is None else "outside"
    if after.base is record:
        return "create" if before.text is None or before.is_deleted else "write"
    return "edit"


def _hunks(history: FileHistory, transition: Transition, records: list[Record]) -> list[str]:
    """From the whole file where that is known; else from what the records themselves show."""
    record, before, after = transition
    is_replayed = after.failed <= before.failed and "to" not in record.details
    if is_replayed and (not before.is_partial or not after.is_partial):
        old, new = ("" if state.is_deleted else state.text or "" for state in (before, after))
        return unified("" if before.is_partial else old, new)
    hunks = []
    for record in records:
        old_text, text = (text or "" for text in history.files.texts(record))
        if record.action == "diff":
            hunks += lines.split(text[max(0, text.find("@@")) :].removesuffix("\n") + "\n")
        elif record.action == "patch":
            for chunk in patching.chunks_of(text) if text.strip() else ():
                hunks += _unplaced("\n".join(chunk.old), "\n".join(chunk.new))
        else:
            hunks += _unplaced(old_text, text)
    return hunks


def _unplaced(old: str, new: str) -> list[str]:
    old, new = (text and text.removesuffix("\n") + "\n" for text in (old, new))
    return ["@@ line unknown @@\n" if line[0] == "@" else line for line in unified(old, new)]


def unified(old: str, new: str) -> list[str]:
    """The lines of the hunks."""
    from difflib import SequenceMatcher

    before, after = lines.split(old), lines.split(new)
    # Most changes are small, so only the part between the common start and end is compared.
    head = len(commonprefix([before, after]))
    tail = len(commonprefix([before[head:][::-1], after[head:][::-1]]))
    head, tail = max(0, head - _CONTEXT), max(0, tail - _CONTEXT)
    before, after = before[head : len(before) - tail], after[head : len(after) - tail]
    groups = (
        [[("replace", 0, len(before), 0, len(after))]]
        if len(before) * len(after) > _MOST_COMPARED
        else SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT)
    )
    hunks = []
    for group in groups:
        old_range = _range(head + group[0][1], head + group[-1][2])
        hunks.append(f"@@ -{old_range} +{_range(head + group[0][3], head + group[-1][4])} @@\n")
        for kind, old_start, old_stop, new_start, new_stop in group:
            hunks += _marked(" " if kind == "equal" else "-", before[old_start:old_stop])
            hunks += _marked("+", [] if kind == "equal" else after[new_start:new_stop])
    return hunks


def _range(start: int, stop: int) -> str:
    return f"{start + (stop > start)},{stop - start}"


def _marked(mark: str, some: list[str]) -> list[str]:
    marked = [mark + line.replace(lines.UNSEEN[0], "[never seen]") for line in some]
    if marked and not marked[-1].endswith("\n"):
        marked[-1:] = [f"{marked[-1]}\n", "\\ No newline at end of file\n"]
    return marked


def _counts(hunks: list[str]) -> tuple[int, int]:
    marks = [line[0] for line in hunks]
    return marks.count("+"), marks.count("-")


def versions(
    store: Store, filters: Filters, limit: int, offset: int, *, typed: str
) -> list[Version]:
    """Newest first."""
    history = Files(store, filters).find(typed)
    kept = file_records.within(store, Scope(store, filters), [r.event for r in history.records])
    wanted = (t for t in _newest_transitions(history) if t.record.event in kept and is_new(t))
    return [_version(history, t) for t in islice(wanted, offset, offset + limit)]


def _newest_transitions(history: FileHistory) -> Iterator[Transition]:
    """Replayed a stretch at a time, so that a page of a long history costs only its own."""
    records, stop = history.records, len(history.records)
    while stop:
        start = max(0, stop - 64)
        while start and records[start].event == records[start - 1].event:
            start -= 1
        before = history.state_after(records[:start])
        yield from reversed(list(history.transitions(records[start:stop], before)))
        stop = start


def is_new(transition: Transition) -> bool:
    record, before, after = transition
    if replay.is_change(record) or before.is_deleted != after.is_deleted:
        return True
    if before.text is None or after.text is None:
        return before.text != after.text
    if before.is_partial:
        return not after.is_partial
    return lines.plain(before.text) != lines.plain(after.text)


def _version(history: FileHistory, transition: Transition) -> Version:
    record, _, after = transition
    action = _action(transition)
    records = [r for r in history.records if r.event == record.event and replay.is_change(r)]
    added, removed = (0, 0) if action == "read" else _counts(_hunks(history, transition, records))
    is_whole = after.text is not None and not (after.is_partial or after.is_deleted)
    store = history.files.store
    return Version(
        **sessions.public_place(store, record.session, record.number, record.time),
        path=history.path,
        action=action,
        prompt=file_records.opening_of_turn(store, record.session, record.turn),
        lines=len(lines.split(after.text or "")) if is_whole else None,
        added=added,
        removed=removed,
        certainty=history.judge(after, record, record.time, record).certainty,
    )
