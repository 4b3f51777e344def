"""The filters that every command and MCP tool shares, validated once."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict, get_args

from recall import times
from recall.caller import Caller
from recall.errors import UsageError
from recall.records import EVENT_TYPES, KINDS
from recall.times import datetime

_SOURCE_ALIASES = {"claude-code": "claude"}
_TYPE_ALIASES = {"user_message": "user", "assistant_message": "assistant"}

Mode = Literal["hybrid", "keyword", "semantic"]
MODES: tuple[Mode, ...] = get_args(Mode)


class FilterOptions(TypedDict, total=False):
    """Filters as they are typed. Sources, kinds and types may be lists with commas."""

    repo: str | None
    cwd: bool
    source: str | None
    session: str | None
    kind: str | None
    type: str | None
    tool: str | None
    since: str | datetime | None
    until: str | datetime | None
    date: str | None


class ListOptions(FilterOptions, total=False):
    limit: int
    offset: int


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


def parse_filters(caller: Caller, options: FilterOptions) -> Filters:
    _among("filter", list(options), list(FilterOptions.__annotations__))
    for name, value in options.items():
        kinds = {"cwd": bool, "since": str | datetime, "until": str | datetime}
        if not (value is None or isinstance(value, kinds.get(name, str))):
            raise UsageError(
                f"the filter {name} cannot be a {type(value).__name__}. Give it as text."
            )
    project, since, until = options.get("repo"), options.get("since"), options.get("until")
    if options.get("cwd"):
        if project:
            raise UsageError("--cwd and --repo both name the project. Use one of them.")
        from recall.projects import current_project

        project = current_project(caller)
    if date := options.get("date"):
        if since or until:
            raise UsageError("--date names a whole day. Use it without --since and --until.")
        since = until = times.local(caller, times.parse_span(caller, date)[0]).date().isoformat()
    first = times.parse_span(caller, since)[0] if since else None
    last = times.parse_span(caller, until)[1] if until else None
    if first is not None and last is not None and first > last:
        raise UsageError(f"--since {since} is later than --until {until}. Swap them.")
    types = [_TYPE_ALIASES.get(name, name) for name in _names(options.get("type"))]
    return Filters(
        project=project or None,
        sources=tuple(map(source_name, _names(options.get("source")))),
        session=options.get("session") or None,
        kinds=_among("kind", _names(options.get("kind")), KINDS),
        types=_among("type", types, EVENT_TYPES),
        tool=options.get("tool") or None,
        since=first,
        until=last,
    )


def pinned(caller: Caller, options: FilterOptions) -> FilterOptions:
    """The same filters, meaning later what they mean now: `2h` as a time, `cwd` as a project."""
    filters = parse_filters(caller, options)
    since, until = (
        None if t is None else times.local(caller, t) for t in (filters.since, filters.until)
    )
    fixed = FilterOptions(repo=filters.project, cwd=False, date=None, since=since, until=until)
    return options | fixed


def _names(typed: str | None) -> list[str]:
    return (typed or "").lower().replace(",", " ").split()


def _among(what: str, names: list[str], allowed: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if name not in allowed:
            raise UsageError(f"there is no {what} {name!r}. Choose from {', '.join(allowed)}.")
    return tuple(names)
