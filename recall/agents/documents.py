"""An agent's settings, in JSON or TOML, read and changed by path with their layout kept."""

import os
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

import tomlkit

from recall.agents import json_text
from recall.agents.json_text import Key

Container = TypeVar("Container", dict[str, Any], list[Any])
Path = Sequence[Key]


class Document(ABC):
    """Whatever is wrong with the text raises ValueError."""

    def __init__(self, text: str) -> None:
        self._adopt(text)

    def _adopt(self, text: str) -> None:
        self.text, self._root = text, self._parse(text)

    def get(self, path: Path, empty: Container) -> Container:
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

    def put(self, path: Path, value: Any) -> None:
        """Makes missing parents. An index past the end of a list appends."""
        *parent, key = path
        absent: Any = {} if isinstance(key, str) else []
        if self.get(parent, absent) is absent:
            self.put(parent, {key: value} if isinstance(key, str) else [value])
        else:
            self._adopt(self._put(path, value))

    def delete(self, path: Path) -> None:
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
    def _put(self, path: Path, value: Any) -> str: ...

    @abstractmethod
    def _delete(self, path: Path) -> str: ...

    @abstractmethod
    def _has_comments(self, path: Path) -> bool: ...


def _require(value: Any, kind: type, path: Path) -> None:
    if not isinstance(value, kind):
        name = f"`{'.'.join(map(str, path))}`" if path else "its top level"
        raise ValueError(f"{name} is not {'a list' if kind is list else 'a table of names'}")


class _Json(Document):
    def _parse(self, text: str) -> Any:
        return json_text.parse(text)

    def _put(self, path: Path, value: Any) -> str:
        return json_text.put(self.text, path, value)

    def _delete(self, path: Path) -> str:
        return json_text.delete(self.text, path)

    def _has_comments(self, path: Path) -> bool:
        return json_text.has_comments(self.text, path)


class _Toml(Document):
    def _parse(self, text: str) -> Any:
        return tomllib.loads(text)

    def _put(self, path: Path, value: Any) -> str:
        root, table = self._open(path[:-1])
        table[path[-1]] = value
        return tomlkit.dumps(root)

    def _delete(self, path: Path) -> str:
        root, table = self._open(path[:-1])
        # tomlkit counts the comments above the next table as the end of this one.
        lines = table[path[-1]].as_string().splitlines(keepends=True)
        kept = ""
        while lines and lines[-1].lstrip()[:1] in ("", "#"):
            kept = lines.pop() + kept
        del table[path[-1]]
        text = tomlkit.dumps(root)
        if not kept.strip():
            return text
        at = len(os.path.commonprefix([text, self.text]))
        at = text.rfind("\n", 0, at) + 1
        return text[:at] + kept.lstrip("\n") + text[at:]

    def _has_comments(self, path: Path) -> bool:
        return False  # `_delete` keeps them

    def _open(self, path: Path) -> tuple[Any, Any]:
        root = tomlkit.parse(self.text)
        table: Any = root
        for key in path:
            table = table[key]
        return root, table


def open_document(path: str, text: str) -> Document:
    if path.endswith(".toml"):
        return _Toml(text)
    return _Json(text if text.strip() else "{}\n")
