"""An agent's settings, in JSON or TOML, read and changed by path with their layout kept."""

import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import reduce
from operator import getitem
from typing import Any, TypeVar

import tomlkit

from recall.agents import json_text
from recall.agents.json_text import Key
from recall.text import with_blank_line

Container = TypeVar("Container", dict[str, Any], list[Any])
KeyPath = Sequence[Key]


class SettingsFile(ABC):
    """Whatever is wrong with the text raises ValueError."""

    def __init__(self, text: str) -> None:
        self._adopt(text)

    def _adopt(self, text: str) -> None:
        self.text, self._root = text, self._parse(text)

    def get(self, path: KeyPath, empty: Container) -> Container:
        """The table or list at this path; `empty` if there is none."""
        value = self._root
        for depth, key in enumerate(path):
            _require(value, dict if isinstance(key, str) else list, path[:depth])
            value = value.get(key) if isinstance(key, str) else value[key]
            if value is None:
                return empty
        _require(value, type(empty), path)
        found: Container = value
        return found

    def put(self, path: KeyPath, value: Any) -> None:
        """Makes missing parents. An index past the end of a list appends."""
        *parent, key = path
        absent: Any = {} if isinstance(key, str) else []
        if self.get(parent, absent) is absent:
            self.put(parent, {key: value} if isinstance(key, str) else [value])
        else:
            self._adopt(self._put(path, value))

    def delete(self, path: KeyPath) -> None:
        """Takes with it the parents that it leaves empty."""
        *parent, key = path
        absent: Any = {} if isinstance(key, str) else []
        is_last = parent and len(self.get(parent, absent)) == 1
        if is_last and not self._has_comments(parent):
            self.delete(parent)
        else:
            self._adopt(self._delete(path))

    @abstractmethod
    def _parse(self, text: str) -> Any: ...

    @abstractmethod
    def _put(self, path: KeyPath, value: Any) -> str: ...

    @abstractmethod
    def _delete(self, path: KeyPath) -> str: ...

    @abstractmethod
    def _has_comments(self, path: KeyPath) -> bool: ...


def _require(value: Any, kind: type, path: KeyPath) -> None:
    if not isinstance(value, kind):
        name = f"`{'.'.join(map(str, path))}`" if path else "its top level"
        raise ValueError(f"{name} is not {'a list' if kind is list else 'a table of names'}")


class _Json(SettingsFile):
    def _parse(self, text: str) -> Any:
        return json_text.parse(text)

    def _put(self, path: KeyPath, value: Any) -> str:
        return json_text.put(self.text, path, value)

    def _delete(self, path: KeyPath) -> str:
        return json_text.delete(self.text, path)

    def _has_comments(self, path: KeyPath) -> bool:
        return json_text.has_comments(self.text, path)


class _Toml(SettingsFile):
    """What is added or removed is whole lines. tomlkit, which does the rest, can move
    comments and even keys, so each result is checked against what was meant."""

    def _parse(self, text: str) -> Any:
        return tomllib.loads(text)

    def _put(self, path: KeyPath, value: Any) -> str:
        if isinstance(value, dict):
            nested = reduce(lambda inner, key: {key: inner}, reversed(path), value)
            by_lines = with_blank_line(self.text) + tomlkit.dumps(nested)
        else:
            line = tomlkit.dumps({str(path[-1]): value})
            header = _header(path[:-1], r"\]")
            by_lines = re.sub(header, lambda found: found[0] + line, self.text, flags=re.MULTILINE)
        return self._first_right(by_lines, path, lambda parent: parent.update({path[-1]: value}))

    def _delete(self, path: KeyPath) -> str:
        # Its header and those of its subtables, each down to its last line that is no comment.
        header = _header(path, r"[.\]]")
        body = r"(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*+[^\[\n#].*\n?)*"
        without = re.sub(header + body, "", self.text, flags=re.MULTILINE)
        return self._first_right(without, path, lambda parent: parent.pop(path[-1]))

    def _has_comments(self, path: KeyPath) -> bool:
        return False  # `_delete` leaves those that follow a table

    def _first_right(self, by_lines: str, path: KeyPath, change: Callable[[Any], object]) -> str:
        def changed(root: Any) -> Any:
            change(reduce(getitem, path[:-1], root))
            return root

        def is_right(text: str) -> bool:
            try:
                return bool(tomllib.loads(text) == meant)
            except ValueError:
                return False

        meant = changed(tomllib.loads(self.text))
        if is_right(by_lines):
            return by_lines
        if is_right(by_library := tomlkit.dumps(changed(tomlkit.parse(self.text)))):
            return by_library
        raise ValueError(f"`{path[0]}` is not written as [{path[0]}.NAME] tables")


def _header(path: KeyPath, after: str) -> str:
    """A pattern for a table's first line, with the blank line before it."""
    name = r"\s*\.\s*".join(f"[\"']?{re.escape(str(key))}[\"']?" for key in path)
    return rf"(?:^\n)?^[ \t]*\[\s*{name}\s*{after}.*\n?"


def open_document(path: str, text: str) -> SettingsFile:
    if path.endswith(".toml"):
        return _Toml(text)
    return _Json(text if text.strip() else "{}\n")
