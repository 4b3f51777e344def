"""What each record makes of a file."""

from collections.abc import Callable
from typing import NamedTuple

from recall.recovery import editing, evidence, lines, patching
from recall.recovery.editing import Outcome
from recall.store.file_records import Record

# A record's `old` and `text`.
Texts = Callable[[Record], tuple[str | None, str | None]]


class State(NamedTuple):
    text: str | None = None  # of a deleted file, what it last held
    base: Record | None = None  # the whole copy that it was built on
    is_deleted: bool = False
    doubts: tuple[tuple[Record, str], ...] = ()
    applied: int = 0
    failed: int = 0

    @property
    def is_partial(self) -> bool:
        return self.base is None

    def doubting(self, record: Record, reason: str) -> "State":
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
    return has_text and evidence.is_whole_copy(record) and not record.details.get("deleted")


def step(state: State, record: Record, texts: Texts, siblings: list[Record]) -> State:
    """The state after this record. `siblings` are the records of the same event."""
    if record.is_intent and evidence.is_unanswered(record):
        return state.doubting(record, "a change was asked for, and its outcome was not recorded")
    old, text = texts(record)
    if record.action == "delete" or (record.action == "snapshot" and text is None):
        state = state if old is None else seen(state, record, old)
        return state._replace(is_deleted=True)
    if text is None and record.action == "read":
        return state.doubting(record, "the agent was told that something else had changed it")
    if text is None:
        return state.doubting(record, "a change was made whose content was not recorded")
    if evidence.is_summary(record):
        return _summarised(state, record, text)
    if evidence.is_whole_copy(record):
        state = seen(state, record, text)._replace(applied=record.action == "write")
    elif record.action == "read":
        return _glimpsed(state, record, text)
    elif record.action == "edit" and not old:
        state = State(text, record, applied=1)
    elif record.details.get("together"):
        if record.ordinal == siblings[0].ordinal:
            pairs = [(old or "", new or "") for old, new in map(texts, siblings)]
            outcome = editing.replace_together(state.text or "", pairs)
            state = _changed(state, record, outcome, len(pairs))
    else:
        state = _changed(state, record, _outcome(state, record, old or "", text), 1)
    if record.details.get("unconfirmed"):
        return state.doubting(record, "the source does not record whether this change succeeded")
    return state


def seen(state: State, record: Record, text: str) -> State:
    if record.details.get("normalised") and not state.is_deleted:
        is_known = state.text and not state.is_partial and not state.doubts
        # Some clients also hide whether the file ends in a newline, and plugins then add one.
        if is_known and record.details.get("ended") and _lacks_only_newline(state.text, text):
            text = text[:-1]
        text = lines.styled_like(text, state.text)
    return State(text, record)


def _lacks_only_newline(known: str | None, text: str) -> bool:
    return f"{lines.plain(known or '')}\n" == lines.plain(text)


def _summarised(state: State, record: Record, diff: str) -> State:
    before, after = patching.sides_of(diff)
    if not (before or after):
        return state
    if record.details.get("before"):
        return seen(state, record, before)
    if record.details.get("deleted"):
        return seen(state, record, before)._replace(is_deleted=True)
    return seen(state, record, after)._replace(applied=state.applied)


def _glimpsed(state: State, record: Record, shown: str) -> State:
    if record.details.get("cut"):
        return state
    if state.is_deleted:
        state = State()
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


def _outcome(state: State, record: Record, old: str, text: str) -> Outcome | None:
    known = "" if state.is_deleted else state.text or ""
    if record.action == "edit":
        everywhere, takes_newline = (bool(record.details.get(n)) for n in ("all", "takes_newline"))
        return editing.replace(known, old, text, everywhere=everywhere, takes_newline=takes_newline)
    if record.action == "patch":
        return None if state.text is None else patching.apply_patch(known, text)
    if "\r\n" in text or lines.BOM in text or lines.is_mixed(known):
        return patching.apply_diff(known, text, is_partial=state.is_partial)
    outcome = patching.apply_diff(lines.plain(known), text, is_partial=state.is_partial)
    return outcome and outcome._replace(text=lines.styled_like(outcome.text, known))


def _changed(state: State, record: Record, outcome: Outcome | None, count: int) -> State:
    if outcome is None:
        reason = "an edit could not be replayed, because the text that it changed was not known"
        return state._replace(failed=state.failed + count, is_deleted=False).doubting(
            record, reason
        )
    state = state._replace(text=outcome.text, applied=state.applied + count, is_deleted=False)
    return state.doubting(record, "an edit matched only loosely") if outcome.is_loose else state
