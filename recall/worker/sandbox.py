"""One plugin in a Lua state of its own, with nothing in reach but what it is handed.

Its time, memory and output are limited, and each limit grows with what it is given to read.
"""

import codecs
import os
import re
import signal
import sys
from collections.abc import Callable
from time import monotonic
from typing import Any, NamedTuple

import xxhash
from lupa import lua54

from recall.errors import PluginError, RunawayError
from recall.paths import bundled_path
from recall.sources.manifest import LIBRARY, parts_folder
from recall.text import sanitise
from recall.worker import decoding

_MAX_DEPTH = 20
_MAX_SOURCE_BYTES = 4 << 20
_ENTRY_BYTES = 32  # what an entry of a table counts as, besides its text
_SCALARS = {int, float, bool, type(None)}
# The host functions whose meaning depends on the unit being read.
_UNIT_FUNCTIONS = ("emit", "read", "peek", "list", "query", "skip", "projects", "no_project")

MAX_MEMORY = 768 << 20
_CPU_SECONDS = 2.0
_BYTES_PER_CPU_SECOND = 4 << 20
_OUTPUT_BYTES = 16 << 20
_OUTPUT_PER_BYTE = 16
# What calls that each stay under the limit may waste between them.
_SLOW_CALL_SECONDS = 0.005
_WASTED_SECONDS = 4.0


def _refuse_attribute(*_: object) -> None:
    raise AttributeError("plugins cannot reach Python")


def _print(text: str, *_: Any) -> None:
    print(sanitise(text[:10_000]), file=sys.stderr, flush=True)  # noqa: T201, TID251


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


class _Loading(NamedTuple):
    """A plugin whose file is being run."""

    path: str
    texts: dict[str, bytes]  # by path: its own, then its parts'
    parts: dict[str, Any]  # by path: what each part returned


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
            "time": lambda value, layout, _: decoding.parse_time(value, layout),
            "hash": _hash,
            "print": _print,
            "bundled": lambda name, *_: self._bundled(name),
            "part": lambda name, *_: self._part(name),
        }
        prelude = _source(os.path.join(os.path.dirname(__file__), "prelude.lua"))
        self._run, self._repair, library_version = self._lua.execute(
            prelude, self._lua.table_from(functions), _source(LIBRARY)
        )
        self._digest = xxhash.xxh3_64(f"{library_version} ".encode())
        self._loading: list[_Loading] = []
        self.manifest, self.parts = self.call(self._load, path)
        self.digest = self._digest.hexdigest()

    def _dispatcher(self, name: str) -> Callable[[Any, Any, Any], Any]:
        def dispatch(*arguments: Any) -> Any:
            if name not in self.handlers:
                raise PluginError("nothing is being read yet")
            return self.to_lua(self.handlers[name](*arguments))

        return dispatch

    def _load(self, path: str) -> tuple[Any, list[str]]:
        """Run a plugin's file. Returns its table, and the paths of its parts."""
        plugin = _Loading(path, {path: _source(path)}, {})
        self._loading.append(plugin)
        try:
            table = self._run(plugin.texts[path], os.fsencode(os.path.basename(path)))
        finally:
            self._loading.pop()
        # A user's copy carries the `version` line along, and must be read again when edited.
        version = os.path.dirname(path) == bundled_path("plugins") and table["version"]
        for text in [f"{table['id']} {version} ".encode()] if version else plugin.texts.values():
            self._digest.update(text)
        return table, list(plugin.parts)

    def _bundled(self, name: Any) -> Any:
        if not re.fullmatch(r"[a-z0-9-]+", name):
            raise PluginError(f"no bundled plugin is named {name!r}")
        return self._load(bundled_path("plugins", f"{name}.lua"))[0]

    def _part(self, name: Any) -> Any:
        if not self._loading:  # later, the digest could no longer cover it
            raise PluginError("call it while the plugin loads, not while it reads")
        if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
            raise PluginError("a part's name has only letters, digits, `-` and `_`")
        plugin = self._loading[-1]
        folder = parts_folder(plugin.path)
        label = f"{os.path.basename(folder)}/{name}.lua"
        if label.startswith((".", "/")):  # the folder of `...lua` would be `..`
            raise PluginError("a hidden file cannot have parts")
        own, bundled = f"{folder}/{name}.lua", bundled_path("plugins", label)
        # Some installers link each bundled file into place.
        if own != bundled and (os.path.islink(folder) or os.path.islink(own)):
            raise PluginError(f"{label} must not be a link, or lie behind one")
        # A bundled plugin's file may have been copied without its folder.
        path = next(filter(os.path.isfile, (own, bundled)), None)
        if not path:
            raise PluginError(f"there is no {label} beside the plugin")
        if path not in plugin.texts:
            plugin.texts[path] = _source(path)
            plugin.parts[path] = self._run(plugin.texts[path], os.fsencode(label))
        if path not in plugin.parts:
            raise PluginError(f"{label} loads itself, or has failed")
        return plugin.parts[path]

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
            return self._convert(self._guarded(self._repair, value), 0)

    def scalars(self, table: Any, names: tuple[str, ...]) -> dict[str, Any]:
        """The named fields of a table, leaving out those that hold no plain value."""
        if lua54.lua_type(table) != "table":
            raise PluginError("it returned a bad session: it must be a table")
        found = {}
        for name in names:
            try:
                value = table[name]
            except UnicodeDecodeError:
                value = self._guarded(self._repair, table)[name]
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


def allow_time(size: int = 0) -> None:
    """Have the kernel kill this process if it computes for too long from now.

    Nothing gentler can interrupt a Lua pattern match. CPU time is counted, so that a busy or
    sleeping machine stops no plugin.
    """
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS + size / _BYTES_PER_CPU_SECOND)


class Allowance:
    """One plugin's. Only the host renews it, before each call."""

    def __init__(self) -> None:
        self._output = _OUTPUT_BYTES
        self._wasted = 0.0

    def renew(self, size: int) -> None:
        allow_time(size)
        self._output = _OUTPUT_BYTES + _OUTPUT_PER_BYTE * size

    def extend(self, size: int) -> None:
        """During a call, for input that the plugin has not had before."""
        left, _ = signal.getitimer(signal.ITIMER_PROF)
        signal.setitimer(signal.ITIMER_PROF, left + size / _BYTES_PER_CPU_SECOND)
        self._output += _OUTPUT_PER_BYTE * size

    def spend_output(self, size: int) -> None:
        self._output -= size
        if self._output < 0:
            raise RunawayError("it returned far more than it was given to read")

    def settle(self, seconds: float) -> None:
        """After a call that took this long by the clock."""
        if seconds < _SLOW_CALL_SECONDS:
            self._wasted = max(0.0, self._wasted - _SLOW_CALL_SECONDS / 10)
            return
        left, _ = signal.getitimer(signal.ITIMER_PROF)
        self._wasted = max(0.0, self._wasted + _CPU_SECONDS - left - _SLOW_CALL_SECONDS)
        if self._wasted > _WASTED_SECONDS:
            raise RunawayError("the plugin ran for too long and was stopped")
