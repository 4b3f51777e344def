"""JSON and times for plugins. JSON is fast where it is clean, and repaired where it can be."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypedDict

import msgspec

from recall.errors import PluginError

_Tree = dict[str, "_Tree"]
_UNREADABLE = (ValueError, RecursionError)  # msgspec's and Unicode errors are ValueErrors
_LARGEST_INTEGER = 2**63 - 1

_UNIX_UNITS = {"unix_ms": 1, "unix_s": 1000}
_GO_LAYOUT = {
    "2006": "%Y", "January": "%B", "Jan": "%b", "Monday": "%A", "Mon": "%a", "MST": "%Z",
    "Z07:00": "%z", "-07:00": "%z", "Z0700": "%z", "-0700": "%z", "01": "%m", "02": "%d",
    "_2": "%d", "15": "%H", "03": "%I", "04": "%M", "05": "%S", "06": "%y", "PM": "%p", "pm": "%p",
    "1": "%m", "2": "%d", "3": "%I", "4": "%M", "5": "%S", "%": "%%",
}  # fmt: skip


class RecordDecoder:
    """Decodes only the named fields of a line. Most bytes of a transcript are never needed."""

    def __init__(self, fields: tuple[str, ...]) -> None:
        tree: _Tree = {}
        for field in fields:
            branch = tree
            for name in field.split("."):
                branch = branch.setdefault(name, {})
        self._decode = msgspec.json.Decoder(_shape(tree)).decode
        self.had_to_salvage = False  # on the last line

    def records(self, line: bytes) -> tuple[list[Any], bool]:
        """The records on a line, and whether that was all of it."""
        self.had_to_salvage = False
        try:
            return [self._decode(line)], True
        except _UNREADABLE:
            self.had_to_salvage = True
            return salvage(line.decode(errors="replace"))


decoder_for = lru_cache(maxsize=64)(RecordDecoder)


def _shape(tree: _Tree) -> Any:
    if not tree:
        return Any
    fields: Any = {name: _shape(branch) for name, branch in tree.items()}
    shape: Any = TypedDict("shape", fields, total=False)  # type: ignore[misc]
    item = shape | str | int | float | bool | None
    return item | list[item]


def salvage(text: str) -> tuple[list[Any], bool]:
    """The JSON values that start the text, and whether nothing else follows them.

    Takes what the fast decoder refuses: several records on a line, lone surrogates, bare control
    characters and integers too large for Lua.
    """
    import json

    decoder = json.JSONDecoder(parse_int=_fitting_number, strict=False)
    text = re.sub(
        r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", lambda m: m[1] or "\ufffd", text
    )
    gap = re.compile(r"[\s\0\ufeff]*")
    values, position = [], 0
    with suppress(*_UNREADABLE):
        while (position := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    return values, position >= len(text)


def _fitting_number(digits: str) -> int | float:
    return (
        int(digits) if len(digits) < 21 and abs(int(digits)) <= _LARGEST_INTEGER else float(digits)
    )


def refuse_wide_text(start: bytes) -> None:
    """UTF-16 and UTF-32, with a byte order mark or without, would be read as noise."""
    if re.match(rb"\xff\xfe|(\0\0)?\xfe\xff|([^\0]\0){4}|(\0[^\0]){4}", start):
        raise PluginError("it is UTF-16 or UTF-32 text. Save it as UTF-8")


def is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def elements(content: bytearray) -> list[Any]:
    """The undecoded elements of a JSON array, or the document itself if it is anything else."""
    if not re.match(rb"\s*\[", content):
        return [content]
    with suppress(*_UNREADABLE):
        return msgspec.json.decode(content, type=list[msgspec.Raw])
    values, is_all = salvage(content.decode(errors="replace"))
    if not is_all:
        raise PluginError("it is not valid JSON, and may be cut short")
    return [msgspec.json.encode(element) for element in values[0]]


def is_whole_record(line: bytes) -> bool:
    values, is_all = salvage(line.decode(errors="replace"))
    return is_all and bool(values) and isinstance(values[-1], dict)


@lru_cache(maxsize=1)  # plugins call `recall.get` many times on one line
def document(text: Any) -> Any:
    if not isinstance(text, str):
        return None
    if not re.search(r"[\[:,]\s*-?\d{19}", text):
        with suppress(*_UNREADABLE):
            return msgspec.json.decode(text)
    values, is_all = salvage(text)
    return values[0] if is_all and len(values) == 1 else None


def pick(text: Any, route: str) -> Any:
    """The value at a route such as `a.b[0].c`."""
    value = document(text)
    for step in re.findall(r"[^.\[\]]+", route):
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdigit() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def parse_time(value: Any, layout: Any = None) -> int:
    """Milliseconds since 1970, or 0. A time without a zone is UTC, except in the layout `local`."""
    try:
        if layout in _UNIX_UNITS:
            return round(float(value) * _UNIX_UNITS[layout])
        if layout in (None, "", "rfc3339", "local"):
            moment = datetime.fromisoformat(value.strip().upper())
        else:
            moment = _parse_go_layout(value, layout)
        if moment.tzinfo is None and layout != "local":
            moment = moment.replace(tzinfo=UTC)
        return round(moment.timestamp() * 1000)
    except (ValueError, TypeError, AttributeError, OverflowError, re.error):
        return 0


def _parse_go_layout(value: str, layout: str) -> datetime:
    # As in Go, the seconds may have a fraction whether or not the layout shows one.
    layout = re.sub(r"(?<=05)[.,][09]+", "", layout)
    pattern = re.sub("|".join(_GO_LAYOUT), lambda match: _GO_LAYOUT[match[0]], layout)
    value, fractions = re.subn(r"(?<=:\d\d)[.,](\d{1,6})\d*", r".\1", value)
    return datetime.strptime(value, pattern.replace("%S", "%S.%f") if fractions else pattern)
