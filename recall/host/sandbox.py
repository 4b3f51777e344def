"""One plugin in a Lua state of its own, with nothing in reach but what it is handed."""

import codecs
import os
import signal
from collections.abc import Callable
from typing import Any

import xxhash
from lupa import lua54

from recall.errors import PluginError
from recall.host import decoding, timestamps

_MAX_MEMORY = 768 << 20
_MAX_DEPTH = 20
_CPU_SECONDS = 2.0
_BYTES_PER_CPU_SECOND = 4 << 20  # more time for a call that is given more to read


def allow_time(size: int = 0) -> None:
    """Have the kernel kill this process if it computes for too long from now.

    Nothing gentler can interrupt a Lua pattern match. CPU time is counted, so that a busy or
    sleeping machine stops no plugin.
    """
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS + size / _BYTES_PER_CPU_SECOND)


def _refuse_attribute(*_: object) -> None:
    raise AttributeError("plugins cannot reach Python")


def _ignore(*_: object) -> None:
    return None


def _own_lua(name: str) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        return file.read()


class Sandbox:
    def __init__(self, path: str) -> None:
        # The host functions whose meaning depends on the unit being read.
        self.handlers: dict[str, Callable[[Any, Any], Any]] = dict.fromkeys(
            ("emit", "read", "print"), _ignore
        )
        self._lua = lua54.LuaRuntime(
            register_eval=False,
            register_builtins=False,
            attribute_filter=_refuse_attribute,
            max_memory=_MAX_MEMORY,
        )
        functions = {name: self._dispatcher(name) for name in self.handlers} | {
            "json": lambda text, _: self.to_lua(decoding.document(text)),
            "get": lambda text, route: self.to_lua(decoding.pick(text, route)),
            "time": timestamps.parse,
        }
        run, self._mend = self._lua.execute(
            _own_lua("prelude.lua"), self._lua.table_from(functions), _own_lua("library.lua")
        )
        try:
            with open(path, "rb") as file:
                source = file.read().removeprefix(codecs.BOM_UTF8)
        except OSError as error:
            raise PluginError(f"cannot read it: {error.strerror}") from error
        self.digest = xxhash.xxh3_64_hexdigest(source)
        self.manifest = self.call(run, source, os.fsencode(os.path.basename(path)))

    def _dispatcher(self, name: str) -> Callable[[Any, Any], Any]:
        return lambda first, second: self.to_lua(self.handlers[name](first, second))

    def call(self, function: Any, *arguments: Any, size: int = 0) -> Any:
        allow_time(size)
        try:
            return function(*arguments)
        except lua54.LuaMemoryError as error:
            raise PluginError(f"it needed more than {_MAX_MEMORY >> 20} MB") from error
        except (lua54.LuaError, UnicodeDecodeError) as error:
            raise PluginError(str(error).partition("\nstack traceback")[0][:300]) from error

    def to_lua(self, value: Any) -> Any:
        """Always a copy: Lua could index and change a Python container."""
        if isinstance(value, dict | list):
            return self._lua.table_from(value, recursive=True)
        return value

    def to_python(self, value: Any) -> Any:
        """Plain data: a table becomes a list if its keys are 1 to n, and otherwise a dict."""
        try:
            return _convert(value, 0)
        except UnicodeDecodeError:
            return _convert(self.call(self._mend, value, 0), 0)


_SCALARS = {str, int, float, bool, type(None)}


def _convert(value: Any, depth: int) -> Any:
    if type(value) in _SCALARS:
        return value
    if lua54.lua_type(value) != "table":
        return None
    if depth > _MAX_DEPTH:
        raise PluginError(f"it returned tables nested more than {_MAX_DEPTH} deep")
    table = {
        key: item if type(item) in _SCALARS else _convert(item, depth + 1)
        for key, item in value.items()
        if type(key) in _SCALARS
    }
    if 1 in table and all(index in table for index in range(1, len(table) + 1)):
        return [table[index] for index in range(1, len(table) + 1)]
    return table
