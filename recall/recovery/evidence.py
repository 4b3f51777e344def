"""The records of a file that count, each once and in the order they happened."""

from recall.filters import Filters
from recall.store import file_records
from recall.store.database import Store
from recall.store.file_records import CHANGING, Record
from recall.store.scope import Scope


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


def of_file(store: Store, path: str, scope: Scope, moves: list[Record]) -> list[Record]:
    """A move here is among them, under the path it came from."""
    records = file_records.of_file(store, path, scope)
    records += [move for move in moves if move.details["to"] == path and move.path != path]
    kept = effective(records)
    # A summary tells of two moments. Its `before` twin stands for the earlier.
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
