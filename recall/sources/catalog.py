"""The installed plugins. Manifests are cached, so that Lua runs only when a plugin changes."""

import marshal
import os
from collections.abc import Callable
from typing import NamedTuple

from recall.errors import PluginError, UsageError
from recall.filters import source_name
from recall.paths import bundled_path
from recall.privacy import ignore
from recall.sources import stamps
from recall.sources.manifest import LIBRARY, Plugin, Reader, parts_folder
from recall.store.database import Store
from recall.store.history import source_state, units
from recall.version import __version__

_CACHE = f"plugins:{__version__}:{len(Plugin._fields)}.{len(Reader._fields)}"


class Catalog(NamedTuple):
    plugins: list[Plugin]  # those that are read
    idle: list[Plugin]  # removed by the user, or not yet asked for
    unused: list[Plugin]  # another plugin has the same id
    broken: dict[str, str]  # by path: why the plugin cannot be used
    seen: dict[str, int]  # the stamps of all that this was worked out from

    def named(self, typed: str) -> Plugin:
        known = {plugin.id: plugin for plugin in self.plugins + self.idle}
        if source_name(typed) not in known:
            choices = ", ".join(sorted(known))
            raise UsageError(f"there is no source {typed!r}. Choose from {choices}.")
        return known[source_name(typed)]


def is_bundled(plugin: Plugin) -> bool:
    return os.path.dirname(plugin.path) == bundled_path("plugins")


def load(store: Store, describe: Callable[[str], Plugin]) -> Catalog:
    cached = marshal.loads(source_state.cached(store, _CACHE) or marshal.dumps({}))
    rules = [*store.caller.privacy_paths("config.toml"), *ignore.usual_files(store.caller)]
    seen = {path: stamps.of_path(path) for path in [*rules, *ignore.remembered(store.caller)]}
    seen[LIBRARY] = stamps.of_path(LIBRARY)
    bundled: list[int] = []
    manifests = {}
    for folder in (bundled_path("plugins"), store.caller.config_path("plugins")):
        seen[folder] = stamps.of_path(folder)
        found = {path: _stamp(path, seen) for path in _lua_files(folder)}
        # Any plugin may build on a bundled one.
        bundled = bundled or [seen[LIBRARY], *found.values()]
        for path in found:
            stamp = hash((found[path], *bundled))
            if cached.get(path, (None,))[0] == stamp:
                manifests[path] = cached[path]
                continue
            try:
                manifests[path] = (stamp, describe(path).plain())
            except PluginError as error:
                manifests[path] = (stamp, str(error))
    if manifests != cached and store.writable:
        source_state.set_cached(store, _CACHE, marshal.dumps(manifests, 4))

    broken = {path: what for path, (_, what) in manifests.items() if isinstance(what, str)}
    sound = [Plugin.from_plain(what) for path, (_, what) in manifests.items() if path not in broken]
    return Catalog(*_choose(store, sound), broken, seen)


def failing(store: Store) -> list[str]:
    """The file names of the user's plugins that failed when they last ran. It runs none."""
    cached = marshal.loads(source_state.cached(store, _CACHE) or marshal.dumps({}))
    own = sorted(cached.keys() & _lua_files(store.caller.config_path("plugins")))
    problems = units.problems(store) if own else []

    def fails(path: str) -> bool:
        if isinstance(what := cached[path][1], str):
            return True
        # A damaged line is not the plugin's fault. Its own errors name its file.
        return any(
            not bad_lines or ".lua:" in reason
            for source, _, bad_lines, reason in problems
            if source == Plugin.from_plain(what).id
        )

    return [os.path.basename(path) for path in own if fails(path)]


def _choose(store: Store, sound: list[Plugin]) -> tuple[list[Plugin], list[Plugin], list[Plugin]]:
    """The plugins that are read, those that are idle, and those that lose to another."""
    switches = source_state.switches(store)
    replacements = source_state.replacements(store)

    def is_wanted(plugin: Plugin) -> bool:
        unasked = plugin.opt_in and not source_state.locations(store, plugin.id)
        return switches.get(plugin.id, not unasked)

    def precedence(plugin: Plugin) -> tuple[bool, bool]:
        is_replacement = replacements.get(plugin.id) == os.path.basename(plugin.path)
        return is_bundled(plugin) or not is_replacement, not is_wanted(plugin)

    chosen: dict[str, Plugin] = {}
    for plugin in sorted(sound, key=precedence):  # stable, and the bundled come first
        chosen.setdefault(plugin.id, plugin)
    ordered = [chosen[name] for name in sorted(chosen)]
    read = list(filter(is_wanted, ordered))
    return (
        read,
        [plugin for plugin in ordered if plugin not in read],
        [plugin for plugin in sound if chosen[plugin.id] is not plugin],
    )


def _stamp(path: str, seen: dict[str, int]) -> int:
    """One stamp for a plugin and its parts, each of which is added to `seen`."""
    folder = parts_folder(path)
    paths = [path, folder, *_lua_files(folder)] if os.path.isdir(folder) else [path]
    seen |= {name: stamps.of_path(name) for name in paths}
    return hash(tuple(seen[name] for name in paths))


def _lua_files(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    return [
        os.path.join(folder, name)
        for name in sorted(names)
        if name.endswith(".lua") and not name.startswith(".")
    ]
