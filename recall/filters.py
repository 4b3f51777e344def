"""The filters that every command and MCP tool shares, validated once."""

from collections.abc import Sequence
from typing import NamedTuple

from recall import times
from recall.errors import UsageError
from recall.records import EVENT_TYPES, KINDS

_SOURCE_ALIASES = {"claude-code": "claude"}
_TYPE_ALIASES = {"user_message": "user", "assistant_message": "assistant"}


class Filters(NamedTuple):
    project: str | None = None  # a path, a name or a glob
    sources: tuple[str, ...] = ()
    session: str | None = None  # an id, a prefix or a glob
    kinds: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    tool: str | None = None  # a glob
    since: int | None = None
    until: int | None = None  # included
    conversations_only: bool = False  # no subagents, nor notes and the like unless `kinds` asks
    # A session's row and an event number: what the calling agent still has in its context.
    live_context: tuple[int, int] | None = None


def source_name(typed: str) -> str:
    return _SOURCE_ALIASES.get(typed.lower(), typed.lower())


def parse_filters(
    *,
    project: str | None = None,
    source: str | None = None,
    session: str | None = None,
    kind: str | None = None,
    type: str | None = None,
    tool: str | None = None,
    since: str | None = None,
    until: str | None = None,
    date: str | None = None,
) -> Filters:
    """Filters from text as typed. Sources, kinds and types may be lists with commas."""
    if date and (since or until):
        raise UsageError("--date names a whole day. Use it without --since and --until.")
    if date:
        since = until = times.iso(times.parse_span(date)[0])[:10]
    first = times.parse_span(since)[0] if since else None
    last = times.parse_span(until)[1] if until else None
    if first is not None and last is not None and first > last:
        raise UsageError(f"--since {since} is later than --until {until}. Swap them.")
    return Filters(
        project=project or None,
        sources=tuple(map(source_name, _names(source))),
        session=session or None,
        kinds=_among("kind", _names(kind), KINDS),
        types=_among("type", [_TYPE_ALIASES.get(name, name) for name in _names(type)], EVENT_TYPES),
        tool=tool or None,
        since=first,
        until=last,
    )


def _names(typed: str | None) -> list[str]:
    return (typed or "").lower().replace(",", " ").split()


def _among(what: str, names: list[str], allowed: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if name not in allowed:
            raise UsageError(f"there is no {what} {name!r}. Choose from {', '.join(allowed)}.")
    return tuple(names)
