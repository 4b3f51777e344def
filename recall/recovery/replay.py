"""Which records of a file count, in what order, and what each makes of the file."""

from collections.abc import Callable
from typing import NamedTuple

from recall.filters import Filters
from recall.recovery import lines, patching
from recall.recovery.patching import Edited
from recall.store.database import Store
from recall.store.history import file_records
from recall.store.history.file_records import Record
from recall.store.history.scope import Scope
from recall.store.history_schema import CHANGING

# A record's `old` and `text`.
Texts = Callable[[Record], tuple[str | None, str | None]]


class FileState(NamedTuple):
    text: str | None = None  # of a deleted file, what it last held
    base: Record | None = None  # the whole copy that it was built on
    is_deleted: bool = False
    doubts: tuple[tuple[Record, str], ...] = ()
    applied: int = 0
    failed: int = 0

    @property
    def is_partial(self) -> bool:
        return self.base is None

    def doubting(self, record: Record, reason: str) -> "FileState":
        return self._replace(doubts=(*self.doubts, (record, reason)))


def starting_points(records: list[Record]) -> list[Record]:
    """The records that decide the last state: from the last whole copy on.

    If that copy hides CRLF or a BOM, earlier copies that would show them come first.
    """
    last = _last_copy(records, len(records), lambda record: True)
    if last is None:
        return records
    models = []
    if records[last].details.get("normalised"):
        literal = _last_copy(records, last, lambda record: not record.details.get("normalised"))
        snapshot = _last_copy(records, last, lambda record: record.action == "snapshot")
        models = sorted(index for index in {literal, snapshot} if index is not None)
    return [records[index] for index in models] + records[last:]


def _last_copy(records: list[Record], stop: int, suits: Callable[[Record], bool]) -> int | None:
    backwards = range(stop - 1, -1, -1)
    return next((at for at in backwards if suits(records[at]) and _is_sure_copy(records[at])), None)


def _is_sure_copy(record: Record) -> bool:
    has_text = record.text_span is not None and record.text_span[1] > 0
    return has_text and is_whole_copy(record) and not record.details.get("deleted")


def step(state: FileState, record: Record, texts: Texts, siblings: list[Record]) -> FileState:
    """The state after this record. `siblings` are the records of the same event."""
    if record.is_intent and is_unanswered(record):
        return state.doubting(record, "a change was asked for, and its outcome was not recorded")
    old, text = texts(record)
    if record.action == "delete" or (record.action == "snapshot" and text is None):
        state = state if old is None else seen(state, record, old)
        return state._replace(is_deleted=True)
    if text is None and record.action == "read":
        return state.doubting(record, "the agent was told that something else had changed it")
    if text is None:
        return state.doubting(record, "a change was made whose content was not recorded")
    if is_summary(record):
        return _summarised(state, record, text)
    if is_whole_copy(record):
        state = seen(state, record, text)._replace(applied=record.action == "write")
    elif record.action == "read":
        return _glimpsed(state, record, text)
    elif record.action == "edit" and not old:
        state = FileState(text, record, applied=1)
    elif record.details.get("together"):
        if record.ordinal == siblings[0].ordinal:
            pairs = [(old or "", new or "") for old, new in map(texts, siblings)]
            outcome = patching.replace_together(state.text or "", pairs)
            state = _changed(state, record, outcome, len(pairs))
    else:
        state = _changed(state, record, _outcome(state, record, old or "", text), 1)
    if record.details.get("unconfirmed"):
        return state.doubting(record, "the source does not record whether this change succeeded")
    return state


def seen(state: FileState, record: Record, text: str) -> FileState:
    if record.details.get("normalised") and not state.is_deleted:
        is_known = state.text and not state.is_partial and not state.doubts
        # Some clients also hide whether the file ends in a newline, and plugins then add one.
        if is_known and record.details.get("ended") and _lacks_only_newline(state.text, text):
            text = text[:-1]
        text = lines.styled_like(text, state.text)
    return FileState(text, record)


def _lacks_only_newline(known: str | None, text: str) -> bool:
    return f"{lines.plain(known or '')}\n" == lines.plain(text)


def _summarised(state: FileState, record: Record, diff: str) -> FileState:
    before, after = patching.sides_of(diff)
    if not (before or after):
        return state
    if record.details.get("before"):
        return seen(state, record, before)
    if record.details.get("deleted"):
        return seen(state, record, before)._replace(is_deleted=True)
    return seen(state, record, after)._replace(applied=state.applied)


def _glimpsed(state: FileState, record: Record, shown: str) -> FileState:
    if record.details.get("cut"):
        return state
    if state.is_deleted:
        state = FileState()
    known = state.text or ""
    text, agrees = lines.overlay(known, shown, int(record.details.get("first_line", 1)))
    total = int(record.details.get("total_lines", 0))
    if state.is_partial:
        return state._replace(text="".join(lines.padded(lines.split(text), total)))
    is_as_long = total in (0, known.count("\n"), len(lines.split(known)))
    if agrees and is_as_long and text == known and not record.details.get("changed"):
        return state
    reason = "part of it was seen to have been changed by something else"
    return state._replace(text=text).doubting(record, reason)


def _outcome(state: FileState, record: Record, old: str, text: str) -> Edited | None:
    known = "" if state.is_deleted else state.text or ""
    if record.action == "edit":
        everywhere, takes_newline = (bool(record.details.get(n)) for n in ("all", "takes_newline"))
        return patching.replace(
            known, old, text, everywhere=everywhere, takes_newline=takes_newline
        )
    if record.action == "patch":
        return None if state.text is None else patching.apply_patch(known, text)
    if "\r\n" in text or lines.BOM in text or lines.is_mixed(known):
        return patching.apply_diff(known, text, is_partial=state.is_partial)
    outcome = patching.apply_diff(lines.plain(known), text, is_partial=state.is_partial)
    return outcome and outcome._replace(text=lines.styled_like(outcome.text, known))


def _changed(state: FileState, record: Record, outcome: Edited | None, count: int) -> FileState:
    if outcome is None:
        reason = "an edit could not be replayed, because the text that it changed was not known"
        return state._replace(failed=state.failed + count, is_deleted=False).doubting(
            record, reason
        )
    state = state._replace(text=outcome.text, applied=state.applied + count, is_deleted=False)
    return state.doubting(record, "an edit matched only loosely") if outcome.is_loose else state


def sessions_only(store: Store, filters: Filters) -> Scope:
    """A replay needs every event of the sessions it looks at, whatever is listed afterwards."""
    return Scope(store, filters._replace(types=(), tool=None, since=None, until=None))


def is_whole_copy(record: Record) -> bool:
    if record.action in ("read", "diff"):
        return bool(record.details.get("whole"))
    return record.action in ("write", "snapshot") and not is_unanswered(record)


def is_change(record: Record) -> bool:
    """Whether it is a change that the agent's own tool made."""
    return record.action in CHANGING and not is_unanswered(record) and not is_summary(record)


def is_summary(record: Record) -> bool:
    """Whether it is a diff that sums up a stretch of time."""
    return record.action == "diff" and bool(record.details.get("whole"))


def is_unanswered(record: Record) -> bool:
    return record.result is None and not record.details.get("unconfirmed")


def effective(records: list[Record]) -> list[Record]:
    """Without failures, repeats from an earlier reading, and intents that a result restates."""

    def action_of(record: Record) -> tuple[object, ...]:
        return record.session, record.call, record.time, record.path

    live = {(action_of(r), r.is_intent) for r in records if not r.is_superseded}
    latest = {(action_of(r), r.is_intent): r.event for r in sorted(records, key=lambda r: r.event)}
    restated = {action_of(r) for r in records if not r.is_intent and r.action in CHANGING}
    kept = []
    for record in records:
        name = (action_of(record), record.is_intent)
        is_repeat = record.is_superseded and (name in live or latest[name] != record.event)
        is_restated = record.is_intent and record.call is not None and name[0] in restated
        is_empty = record.action == "read" and record.text_span is None
        is_void = (record.failed or is_empty) and not record.details.get("changed")
        if not (is_void or is_repeat or is_restated):
            kept.append(record)
    return in_order(kept)


def in_order(records: list[Record]) -> list[Record]:
    """By time, except that a session's calls keep the order in which it recorded them."""
    timed = []
    clock: dict[int, int] = {}
    for record in sorted(records, key=lambda r: (r.session, r.result or r.event)):
        if record.call is not None and not record.is_superseded:
            # Only a small step back is a clock's doing; a large one is a re-read or a second file.
            behind = clock.get(record.session, 0) - record.time
            if 0 < behind < 60_000:
                record = record._replace(time=record.time + behind)
            clock[record.session] = record.time
        timed.append(record)
    return sorted(timed, key=_position)


def _position(record: Record) -> tuple[int, ...]:
    is_after = record.action != "snapshot"
    return record.time, record.session, record.place, is_after, record.event, record.ordinal


def of_file(store: Store, spellings: list[str], scope: Scope, moves: list[Record]) -> list[Record]:
    """All under the first spelling. A move here is among them, under the path it came from."""
    path = spellings[0]
    records = [
        record if spelling == path else record._replace(path=path)
        for spelling in spellings
        for record in file_records.of_file(store, spelling, scope)
    ]
    records += [
        move._replace(details={**move.details, "to": path})
        for move in moves
        if move.details["to"] in spellings and move.path not in spellings
    ]
    kept = effective(records)
    # A summary shows two moments. Its `before` twin stands for the earlier.
    earlier = [
        record._replace(
            time=min(record.time, int(record.details["since"])),
            place=0,
            call=None,
            details={**record.details, "before": True},
        )
        for record in kept
        if is_summary(record) and record.details.get("since") and not record.details.get("created")
    ]
    return sorted(kept + earlier, key=_position) if earlier else kept
