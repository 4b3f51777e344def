"""The user's folder of plugins: adding to it, removing from it, and starting a new one."""

import os
import re
import shutil

from recall.errors import RecallError, UsageError
from recall.paths import abbreviate, bundled_path, config_path
from recall.sources import survey
from recall.sources.catalog import Catalog, is_bundled
from recall.sources.manifest import ID_PATTERN, PROJECT, Plugin
from recall.store import source_state
from recall.store.database import Store

_SCAFFOLD_NAME = "my-agent"


def everything(catalog: Catalog) -> list[Plugin]:
    return sorted(catalog.plugins + catalog.idle + catalog.unused, key=lambda plugin: plugin.id)


def install(store: Store, catalog: Catalog, plugin: Plugin, *, replace: bool) -> str:
    """Copy the plugin into the user's folder and put it to use. Returns where it now is."""
    if not replace and any(is_bundled(p) and p.id == plugin.id for p in everything(catalog)):
        raise RecallError(
            f"recall has a source named {plugin.id} already. Give the plugin another `id`, or add "
            "--replace to use it instead."
        )
    target = config_path("plugins", f"{plugin.id}.lua")
    if os.path.dirname(plugin.path) == os.path.dirname(target):
        target = plugin.path
    elif other := next(
        (p for p in everything(catalog) if p.path == target and p.id != plugin.id), None
    ):
        raise RecallError(f"{abbreviate(target)} holds the plugin {other.id}. Rename that file.")
    else:
        with open(plugin.path, "rb") as file:
            _write(target, file.read())
    source_state.set_replacement(store, plugin.id, os.path.basename(target))
    source_state.set_switch(store, plugin.id, True)
    survey.forget(store)
    return target


def prefer_bundled(store: Store, plugin: Plugin) -> None:
    if is_bundled(plugin):
        source_state.set_replacement(store, plugin.id, None)


def uninstall(store: Store, catalog: Catalog, name: str) -> str | None:
    """Set the user's plugin of this name aside, if one is in use. Returns where its text is."""
    in_use = [plugin for plugin in catalog.plugins + catalog.idle if not is_bundled(plugin)]
    paths = [p.path for p in in_use if name in (p.id, os.path.basename(p.path).lower())]
    paths += [
        path
        for path in catalog.broken
        if os.path.basename(path).lower() in (name, f"{name}.lua")
        and os.path.dirname(path) == config_path("plugins")
    ]
    if not paths:
        return None
    kept = _set_aside(paths[0])
    source_state.set_replacement(store, name.removesuffix(".lua"), None)
    survey.forget(store)
    return kept


def scaffold(catalog: Catalog, name: str) -> str:
    """Write a working plugin to start from, and the types for an editor. Returns its path."""
    if not re.fullmatch(ID_PATTERN, name):
        raise UsageError("a plugin's name has only letters, digits, `-`, `_` and `.`.")
    target = config_path("plugins", f"{name}.lua")
    if os.path.lexists(target) or any(plugin.id == name for plugin in everything(catalog)):
        raise RecallError(f"there is a plugin named {name} already. Choose another name.")
    with open(bundled_path("plugins", "authoring", "scaffold.lua"), "rb") as file:
        _write(target, file.read().replace(_SCAFFOLD_NAME.encode(), name.encode()))
    types = config_path("plugins", "types")
    os.makedirs(types, exist_ok=True)
    shutil.copyfile(bundled_path("plugins", "authoring", "recall.d.lua"), f"{types}/recall.d.lua")
    return target


def reach(plugin: Plugin) -> list[str]:
    """All that the plugin can read, in its manifest's own words."""
    lines = [f"{{home}} is {home}" for home in plugin.homes]
    lines += [f"{{home}} is each folder listed in {path}" for path in plugin.home_lists]
    for reader in plugin.readers:
        for root in reader.roots:
            place = (
                root if root.startswith(("/", "~", "{")) else os.path.normpath(f"{{home}}/{root}")
            )
            names = "" if reader.globs == ["*"] else f" ({', '.join(reader.globs)})"
            tables = f", tables {', '.join(reader.tables)}" if reader.tables else ""
            what = "the commits of " if reader.kind == "git" else ""
            lines.append(what + place.replace(PROJECT, "{each known project}") + names + tables)
        lines += [f"beside those: {pattern}" for pattern in reader.side_files]
    return lines


def _write(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(f"{path}.new", "wb") as file:
        file.write(content)
    if os.path.isfile(path):
        with open(path, "rb") as earlier:
            if earlier.read() != content:
                _set_aside(path)
    os.replace(f"{path}.new", path)


def _set_aside(path: str) -> str:
    """It may be the only copy of something that the user wrote."""
    kept, number = f"{path}.old", 1
    while os.path.lexists(kept):
        number += 1
        kept = f"{path}.old{number}"
    os.rename(path, kept)
    return kept
