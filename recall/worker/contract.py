"""Checking the table that a plugin returns against the plugin API."""

import os
import re
from typing import Any, TypeVar

from lupa import lua54

from recall.errors import PluginError
from recall.sources.manifest import ID_PATTERN, PROJECT, Plugin, Reader
from recall.sources.sqlite import key_value_queries
from recall.worker.sandbox import Sandbox

Value = TypeVar("Value")

# For each kind of reader, the functions of which it must have one.
_HANDLERS = {
    "line": ("record", "line"),
    "file": ("file", "record"),
    "kv": ("session",),
    "sqlite": ("session",),
    "git": ("commit",),
}
_TYPE_NAMES = {str: "a string", int: "a whole number", bool: "true or false"}


def describe(sandbox: Sandbox, path: str) -> Plugin:
    manifest = sandbox.to_python(sandbox.manifest)
    if not isinstance(manifest, dict):
        raise PluginError("it must end with `return { id = ..., kind = ..., ... }`")
    name = manifest.get("id")
    if not isinstance(name, str) or not re.fullmatch(ID_PATTERN, name):
        raise PluginError("`id` must be a name of letters, digits, `-`, `_` and `.`")
    readers = [_reader(sandbox, table) for table in reader_tables(sandbox)]
    if not readers:
        raise PluginError("`readers` must list at least one reader")
    return Plugin(
        id=name.lower(),
        path=path,
        digest=sandbox.digest,
        parts=sandbox.parts,
        homes=_texts(manifest, "homes"),
        readers=readers,
        resume=_one(manifest, "resume", "") or None,
        description=_one(manifest, "description", ""),
        opt_in=_one(manifest, "opt_in", False),
        yields_to=_one(manifest, "yields_to", "") or None,
        home_lists=_texts(manifest, "home_lists"),
        home_route=_one(manifest, "home_route", "*"),
    )


def reader_tables(sandbox: Sandbox) -> list[Any]:
    listed = sandbox.manifest["readers"]
    if lua54.lua_type(listed) != "table":
        return [sandbox.manifest]
    return [listed[index] for index in range(1, len(listed) + 1)]


def _reader(sandbox: Sandbox, table: Any) -> Reader:
    fields = sandbox.to_python(table)
    kind = fields.get("kind") if isinstance(fields, dict) else None
    if not isinstance(kind, str) or kind not in _HANDLERS:
        raise PluginError(f"`kind` must be one of {', '.join(_HANDLERS)}")
    if not any(lua54.lua_type(table[name]) == "function" for name in _HANDLERS[kind]):
        raise PluginError(
            f"a `{kind}` reader needs the function `{'` or `'.join(_HANDLERS[kind])}`"
        )
    side_files = _texts(fields, "side_files")
    if not all(pattern.startswith(("{dir}/", "{home}/")) for pattern in side_files):
        raise PluginError("each of `side_files` must start with {dir}/ or {home}/")
    roots = _texts(fields, "source" if kind == "kv" else "roots")
    if not roots:
        raise PluginError(f"`{'source' if kind == 'kv' else 'roots'}` must say where to read")
    reader = Reader(
        kind=kind,
        roots=roots,
        globs=_texts(fields, "glob") or ["*"],
        skipped=_texts(fields, "skip"),
        members=_texts(fields, "members"),
        fields=_texts(fields, "fields"),
        ignored_types=_texts(fields, "ignore_types"),
        side_files=side_files,
        rank=_one(fields, "rank", 0),
        uses_projects=_one(fields, "uses_projects", False) or PROJECT in "".join(roots),
        is_dormant=_one(fields, "dormant", False),
        tables=_texts(fields, "tables"),
    )
    if kind == "kv":
        return _key_value(reader, fields)
    return _relational(reader, fields) if kind == "sqlite" else reader


def _key_value(reader: Reader, fields: dict[str, Any]) -> Reader:
    table, prefix, related, watermark = (
        _one(fields, name, "") for name in ("table", "prefix", "related", "watermark")
    )
    if not table:
        raise PluginError("a `kv` reader needs `table`")
    queries = key_value_queries(table, prefix, related or None, watermark or None)
    return reader._replace(
        globs=list(map(os.path.basename, reader.roots)),
        tables=[table, *reader.tables],
        **queries._asdict(),
    )


def _relational(reader: Reader, fields: dict[str, Any]) -> Reader:
    keys, stamp = _one(fields, "keys", ""), _one(fields, "stamp", "")
    if not reader.tables:
        raise PluginError("a `sqlite` reader needs `tables`, the tables that it may read")
    if bool(keys) != bool(stamp):
        raise PluginError("`keys` and `stamp` go together: give both queries, or neither")
    return reader._replace(
        keys=keys or None, stamp=stamp or None, changed=_texts(fields, "changed")
    )


def _one(fields: dict[str, Any], name: str, default: Value) -> Value:
    value = fields.get(name) or default
    if not isinstance(value, type(default)):
        raise PluginError(f"`{name}` must be {_TYPE_NAMES[type(default)]}")
    return value


def _texts(fields: dict[str, Any], name: str) -> list[str]:
    value = fields.get(name) or []
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(item, str) for item in listed):
        raise PluginError(f"`{name}` must be a string or a list of strings")
    if any("\0" in item for item in listed):
        raise PluginError(f"`{name}` holds a NUL character")
    return listed
