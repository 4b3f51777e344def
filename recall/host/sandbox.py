"""One plugin in a Lua state of its own, with nothing in reach but what it is handed."""

import codecs
import os
import re
import sys
from collections.abc import Callable
from time import monotonic
from typing import Any

import xxhash
from lupa import lua54

from recall.errors import PluginError
from recall.host import decoding, timestamps
from recall.host.limits import MAX_MEMORY, Allowance, RunawayError
from recall.paths import bundled_path
from recall.text import sanitise

_MAX_DEPTH = 20
_MAX_SOURCE_BYTES = 4 << 20
_ENTRY_BYTES = 32  # what an entry of a table counts as, besides its text
_SCALARS = {int, float, bool, type(None)}
# The host functions whose meaning depends on the unit being read.
_UNIT_FUNCTIONS = ("emit", "read", "peek", "list", "query", "skip", "projects", "no_project")


def _refuse_attribute(*_: object) -> None:
    raise AttributeError("plugins cannot reach Python")


def _print(text: str, *_: Any) -> None:
    print(sanitise(text[:10_000]), file=sys.stderr, flush=True)


def _hash(text: Any, algorithm: Any, _: Any) -> str:
    import hashlib

    return hashlib.new(algorithm or "sha256", text.encode(), usedforsecurity=False).hexdigest()


def _source(path: str) -> bytes:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            source = file.read(_MAX_SOURCE_BYTES + 1) or b""
    except OSError as error:
        raise PluginError(f"cannot read it: {error.strerror}") from error
    if len(source) > _MAX_SOURCE_BYTES:
        raise PluginError(f"it is larger than the limit of {_MAX_SOURCE_BYTES >> 20} MB")
    decoding.refuse_wide_text(source)
    return source.removeprefix(codecs.BOM_UTF8)


class Sandbox:
    def __init__(self, path: str) -> None:
        self.handlers: dict[str, Callable[[Any, Any, Any], Any]] = {}
        self.allowance = Allowance()
        self._lua = lua54.LuaRuntime(
            register_eval=False,
            register_builtins=False,
            attribute_filter=_refuse_attribute,
            max_memory=MAX_MEMORY,
        )
        functions = {name: self._dispatcher(name) for name in _UNIT_FUNCTIONS} | {
            "json": lambda text, fields, _: self.decode(text, fields),
            "get": lambda text, route, _: self.to_lua(decoding.pick(text, route)),
            "time": lambda value, layout, _: timestamps.parse(value, layout),
            "hash": _hash,
            "print": _print,
            "bundled": lambda name, *_: self._bundled(name),
        }
        own = os.path.dirname(__file__)
        library, source = _source(f"{own}/library.lua"), _source(path)
        self._digest = xxhash.xxh3_64(library + source)
        run, self._mend = self._lua.execute(
            _source(f"{own}/prelude.lua"), self._lua.table_from(functions), library
        )
        self.manifest = self.call(run, source, os.fsencode(os.path.basename(path)))
        self.digest = self._digest.hexdigest()

    def _dispatcher(self, name: str) -> Callable[[Any, Any, Any], Any]:
        def dispatch(*arguments: Any) -> Any:
            if name not in self.handlers:
                raise PluginError("nothing is being read yet")
            return self.to_lua(self.handlers[name](*arguments))

        return dispatch

    def _bundled(self, name: Any) -> bytes:
        if not re.fullmatch(r"[a-z-]+", name):
            raise PluginError(f"no bundled plugin is named {name!r}")
        source = _source(bundled_path("plugins", f"{name}.lua"))
        self._digest.update(source)
        return source

    def decode(self, text: Any, fields: Any) -> Any:
        """JSON as Lua values: all of it, or the fields named. None if it is not valid."""
        if isinstance(text, str) and isinstance(fields, str):
            values, is_all = decoding.decoder_for(tuple(fields.split())).records(text.encode())
            try:
                return self.to_lua(values[0]) if is_all and len(values) == 1 else None
            except OverflowError:
                pass
        return self.to_lua(decoding.document(text))

    def call(self, function: Any, *arguments: Any, size: int = 0) -> Any:
        self.allowance.renew(size)
        started = monotonic()
        try:
            return self._guarded(function, *arguments)
        finally:
            self.allowance.settle(monotonic() - started)

    def _guarded(self, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except lua54.LuaMemoryError as error:
            raise RunawayError(f"it needed more than {MAX_MEMORY >> 20} MB") from error
        except (lua54.LuaError, UnicodeDecodeError) as error:
            self.allowance.spend_output(0)  # the error may have been this limit's
            raise PluginError(str(error).partition("\nstack traceback")[0][:300]) from error

    def to_lua(self, value: Any) -> Any:
        """Always a copy: Lua could index and change a Python container."""
        if isinstance(value, dict | list):
            return self._lua.table_from(value, recursive=True)
        if type(value) is int and value.bit_length() > 63:
            return float(str(value))  # by way of text, which gives infinity rather than an error
        return value

    def to_python(self, value: Any) -> Any:
        """Plain data: a table becomes a list if its keys are 1 to n, and otherwise a dict."""
        try:
            return self._convert(value, 0)
        except UnicodeDecodeError:
            return self._convert(self._guarded(self._mend, value), 0)

    def scalars(self, table: Any, names: tuple[str, ...]) -> dict[str, Any]:
        """The named fields of a table, leaving out those that hold no plain value."""
        if lua54.lua_type(table) != "table":
            raise PluginError("it returned a bad session: it must be a table")
        found = {}
        for name in names:
            try:
                value = table[name]
            except UnicodeDecodeError:
                value = self._guarded(self._mend, table)[name]
            if type(value) is str:
                self.allowance.spend_output(len(value))
            if type(value) in (str, int, float, bool):
                found[name] = value
        return found

    def _convert(self, value: Any, depth: int) -> Any:
        if type(value) is str or type(value) in _SCALARS:
            return value
        if lua54.lua_type(value) != "table":
            return None
        if depth > _MAX_DEPTH:
            raise PluginError(f"it returned tables nested more than {_MAX_DEPTH} deep")
        table = {}
        size = _ENTRY_BYTES
        for key, item in value.items():
            if type(key) is str:
                size += len(key)
            elif type(key) not in _SCALARS:
                continue
            size += _ENTRY_BYTES
            if type(item) is str:
                size += len(item)
            elif type(item) not in _SCALARS:
                item = self._convert(item, depth + 1)
            table[key] = item
            if size > 1 << 20:  # one string can be in a table a million times over
                self.allowance.spend_output(size)
                size = 0
        self.allowance.spend_output(size)
        if 1 in table and all(index in table for index in range(1, len(table) + 1)):
            return [table[index] for index in range(1, len(table) + 1)]
        return table
