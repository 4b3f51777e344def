"""Checking the table that a plugin returns against the contract."""

import re
from typing import Any

from lupa import lua54

from recall.errors import PluginError
from recall.host.sandbox import Sandbox
from recall.sources.manifest import Plugin, Reader

# For each kind of reader, the functions of which it must have one.
_HANDLERS = {"line": ("record", "line"), "file": ("file",)}


def describe(sandbox: Sandbox, path: str) -> Plugin:
    manifest = sandbox.to_python(sandbox.manifest)
    if not isinstance(manifest, dict):
        raise PluginError("it must end with `return { id = ..., kind = ..., ... }`")
    name = manifest.get("id")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name):
        raise PluginError("`id` must be a name of letters, digits, `-`, `_` and `.`")
    resume = manifest.get("resume") or None
    if not isinstance(resume, str | None):
        raise PluginError('`resume` must be a command such as "agent --resume {id}"')
    readers = [_reader(sandbox, table) for table in reader_tables(sandbox)]
    return Plugin(name.lower(), path, sandbox.digest, _texts(manifest, "homes"), readers, resume)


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
    rank = fields.get("rank", 0)
    if not isinstance(rank, int):
        raise PluginError("`rank` must be a whole number")
    globs = _texts(fields, "glob") or ["*"]
    return Reader(kind, _texts(fields, "roots"), globs, _texts(fields, "fields"), side_files, rank)


def _texts(fields: dict[str, Any], name: str) -> list[str]:
    value = fields.get(name) or []
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(item, str) for item in listed):
        raise PluginError(f"`{name}` must be a string or a list of strings")
    return listed
