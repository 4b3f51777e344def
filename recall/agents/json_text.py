"""Changing one value in JSON text, comments allowed, and leaving every other character alone."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Key = str | int

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[}}\]])")
_FILLER = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: Key
    start: int  # of its name, if it has one
    value: int
    end: int


def parse(text: str) -> Any:
    """Raises ValueError, naming the line."""
    return json.loads(_blank(_TRAILING_COMMA, _blank(_COMMENT, text)))


def put(text: str, path: Sequence[Key], value: Any) -> str:
    """Set a value. Its parent must exist; an index past the end of a list appends."""
    bare = _blank(_COMMENT, text)
    opening, members, closing = _container(bare, path[:-1])
    step = re.search(r"^[ \t]+(?=\S)", bare, re.MULTILINE)
    unit = step[0] if step else "  "
    is_on_one_line = bool(members) and "\n" not in bare[opening : members[0].start]
    indent = _indent_at(text, members[-1].start) if members else _indent_at(text, opening) + unit
    written = json.dumps(value, ensure_ascii=False, indent=None if is_on_one_line else unit)
    written = written.replace("\n", f"\n{indent}")
    if old := _find(members, path[-1]):
        return text[: old.value] + written + text[old.end :]

    if isinstance(path[-1], str):
        written = f"{json.dumps(path[-1])}: {written}"
    at = len(text[:closing].rstrip())  # after any comment that follows the last member
    if is_on_one_line:
        end = members[-1].end
        return f"{text[:end]}, {written}{text[end:]}"
    tail = (
        text[at:] if "\n" in text[at:closing] else f"\n{_indent_at(text, opening)}{text[closing:]}"
    )
    if members and "," in bare[members[-1].end : closing]:
        return f"{text[:at]}\n{indent}{written},{tail}"
    end = members[-1].end if members else at
    return f"{text[:end]}{',' if members else ''}{text[end:at]}\n{indent}{written}{tail}"


def delete(text: str, path: Sequence[Key]) -> str:
    bare = _blank(_COMMENT, text)
    _, members, closing = _container(bare, path[:-1])
    member = _find(members, path[-1])
    assert member
    start = len(text[: member.start].rstrip())
    if bare[start - 1] == " " and "\n" not in bare[member.end : _skip(bare, member.end)]:
        start = member.start  # what follows on this line must not end up in the comment before
    if bare[member.end : closing].lstrip().startswith(","):
        comma = bare.index(",", member.end)
        rest = text[comma + 1 :]
        had_no_gap = member == members[0] and start == member.start
        rest = rest.lstrip(" ") if had_no_gap else rest
        return text[:start] + text[member.end : comma] + rest
    if len(members) > 1:
        comma = bare.rindex(",", 0, member.start)
        return text[:comma] + text[comma + 1 : start] + text[member.end :]
    return text[:start] + text[member.end :]


def has_comments(text: str, path: Sequence[Key]) -> bool:
    """Whether there are any inside this object or list."""
    bare = _blank(_COMMENT, text)
    opening, _, closing = _container(bare, path)
    return bare[opening:closing] != text[opening:closing]


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """The text with spaces for what the pattern captures, so that every offset still holds."""
    return pattern.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


def _container(bare: str, path: Sequence[Key]) -> tuple[int, list[_Member], int]:
    """Where an object or list opens, its members, and where it closes."""
    plain = _blank(_TRAILING_COMMA, bare)
    opening = _skip(plain, 0)
    for key in path:
        member = _find(_members(plain, opening)[0], key)
        assert member
        opening = member.value
    return opening, *_members(plain, opening)


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    members: list[_Member] = []
    at = _skip(plain, opening + 1)
    while plain[at] not in "]}":
        key, value = len(members), at
        if plain[opening] == "{":
            key, name_end = _DECODER.raw_decode(plain, at)
            value = _skip(plain, name_end)
        members.append(_Member(key, at, value, _DECODER.raw_decode(plain, value)[1]))
        at = _skip(plain, members[-1].end)
    return members, at


def _find(members: list[_Member], key: Key) -> _Member | None:
    """Of two members with one name, parsers keep the last."""
    return next((member for member in reversed(members) if member.key == key), None)


def _skip(plain: str, at: int) -> int:
    filler = _FILLER.match(plain, at)
    return filler.end() if filler else at


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]
