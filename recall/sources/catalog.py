"""The installed plugins. Manifests are cached, so that Lua runs only when a plugin changes."""

import marshal
import os
from collections.abc import Callable
from typing import NamedTuple

from recall import __version__
from recall.errors import PluginError
from recall.paths import bundled_path, config_path
from recall.sources import stamps
from recall.sources.manifest import Plugin
from recall.store import source_state
from recall.store.database import Store


class Catalog(NamedTuple):
    plugins: list[Plugin]
    broken: dict[str, str]  # by path: why the plugin cannot be used
    seen: dict[str, int]  # the stamps of all that this was worked out from


def load(store: Store, describe: Callable[[str], Plugin]) -> Catalog:
    cache_name = f"plugins:{__version__}"
    cached = marshal.loads(source_state.recollect(store, cache_name) or marshal.dumps({}))
    seen = {
        path: stamps.of_path(path) for path in map(config_path, ("config.toml", ".recallignore"))
    }
    manifests = {}
    for folder in (bundled_path("plugins"), config_path("plugins")):
        seen[folder] = stamps.of_path(folder)
        for path in _lua_files(folder):
            seen[path] = stamps.of_path(path)
            if cached.get(path, (None,))[0] == seen[path]:
                manifests[path] = cached[path]
                continue
            try:
                manifests[path] = (seen[path], describe(path).plain())
            except PluginError as error:
                manifests[path] = (seen[path], str(error))
    if manifests != cached and store.writable:
        source_state.keep(store, cache_name, marshal.dumps(manifests, 4))

    plugins: dict[str, Plugin] = {}
    broken = {}
    for path, (_, manifest) in manifests.items():
        if isinstance(manifest, str):
            broken[path] = manifest
        else:
            plugin = Plugin.from_plain(manifest)
            plugins.setdefault(plugin.id, plugin)
    return Catalog(list(plugins.values()), broken, seen)


def _lua_files(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in sorted(names) if name.endswith(".lua")]
