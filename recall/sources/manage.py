"""The user's choices of what is read: adding and removing sources, places and plugins."""

import os
import re
import shutil

from recall import atomic
from recall.caller import Caller
from recall.errors import RecallError, UsageError
from recall.paths import bundled_path, is_within
from recall.projects import find_repository
from recall.sources import locations, watchlist
from recall.sources.catalog import Catalog, is_bundled
from recall.sources.locations import ANYWHERE, Places
from recall.sources.manifest import ID_PATTERN, PROJECT, Plugin, parts_folder
from recall.sources.walk import Walk
from recall.store.database import Store
from recall.store.history import source_state

_SCAFFOLD_NAME = "my-agent"


def add(store: Store, plugin: Plugin, typed_path: str | None) -> None:
    """Read a source in its usual places or, given a path, there."""
    if typed_path is not None:
        added = _locations_in(store.caller, plugin, existing(store.caller, typed_path))
    elif not _has_own_places(plugin) and not source_state.locations(store, plugin.id):
        raise UsageError(f"say where it is: `recall sources add {plugin.id} --dir PATH`.")
    else:
        here = plugin.readers[0].kind == "git" and find_repository(
            store.caller, store.caller.absolute(".")
        )
        added = [here] if here else []
    with store.history.transaction():
        for place in added:
            source_state.add_location(store, plugin.id, place)
        if typed_path is None:
            source_state.choose(store, "switch", plugin.id, True)
        elif not source_state.switches(store).get(plugin.id):
            source_state.choose(store, "switch", plugin.id, None)
        watchlist.forget(store)


def remove(store: Store, plugin: Plugin, typed_path: str | None) -> None:
    """Stop reading a source, or one of the places added to it. What is stored stays."""
    added = source_state.locations(store, plugin.id)
    if typed_path is None:
        dropped = added if plugin.opt_in else []
    else:
        dropped = [place for place in added if is_within(place, store.caller.absolute(typed_path))]
        if not dropped:
            listed = ", ".join(
                store.caller.abbreviate(place.removesuffix(ANYWHERE)) for place in added
            )
            raise RecallError(
                f"{typed_path} is not among the places added to {plugin.id} ({listed or 'none'}). "
                "Without --dir, all reading of the source stops."
            )
    with store.history.transaction():
        for place in dropped:
            source_state.remove_location(store, plugin.id, place)
        if typed_path is None:
            source_state.choose(store, "switch", plugin.id, False)
        watchlist.forget(store)


def existing(caller: Caller, typed_path: str) -> str:
    path = caller.absolute(typed_path)
    if not (typed_path and os.path.exists(path)):
        raise RecallError(f"there is no folder or file {typed_path!r}. Check the path.")
    return path


def _has_own_places(plugin: Plugin) -> bool:
    roots = [root for reader in plugin.readers for root in reader.roots]
    is_fixed = any(root.startswith(("/", "~", "{")) for root in roots)
    return bool(is_fixed or plugin.homes or plugin.home_lists)


def _locations_in(caller: Caller, plugin: Plugin, path: str) -> list[str]:
    """People name the agent's folder, a copy of a whole home, or a plain folder of transcripts."""
    first = plugin.readers[0]
    if first.kind == "git" and os.path.isfile(path):
        raise UsageError(f"{path} is a file. Name a repository, or a folder of repositories.")
    if first.kind == "git" or os.path.isfile(path):
        return [path]
    if first.roots[0].startswith(PROJECT):
        return [path + ANYWHERE]
    usual = [home.split("/")[1:] for home in plugin.homes if home.startswith("~/")]
    inside = {
        os.path.join(path, *names[start:])
        for names in usual
        for start in range(len(names))
        # A folder named `sessions` or `Obsidian` does not make a copy of a home.
        if first.roots != ["."] or (len(names) - start > 1 and not plugin.opt_in)
    }
    for candidates in (sorted(inside), [path], [path + ANYWHERE]):
        if found := [place for place in candidates if _holds_files(caller, plugin, place)]:
            return found
    return [path] if locations.relative_roots(first) else [path + ANYWHERE]


def _holds_files(caller: Caller, plugin: Plugin, place: str) -> bool:
    places = Places(caller, own=False, added=[place])
    return any(Walk(locations.roots(plugin, r, places), r).files for r in plugin.readers)


def everything(catalog: Catalog) -> list[Plugin]:
    return sorted(catalog.plugins + catalog.idle + catalog.unused, key=lambda plugin: plugin.id)


def install(store: Store, catalog: Catalog, plugin: Plugin, *, replace: bool) -> str:
    """Copy the plugin into the user's folder and put it to use. Returns where it now is."""
    if not replace and any(is_bundled(p) and p.id == plugin.id for p in everything(catalog)):
        raise RecallError(
            f"recall has a source named {plugin.id} already. Give the plugin another `id`, or add "
            "--replace to use it instead."
        )
    target = store.caller.config_path("plugins", f"{plugin.id}.lua")
    if os.path.dirname(plugin.path) == os.path.dirname(target):
        target = plugin.path
    elif other := next(
        (p for p in everything(catalog) if p.path == target and p.id != plugin.id), None
    ):
        raise RecallError(
            f"{store.caller.abbreviate(target)} holds the plugin {other.id}. Rename that file."
        )
    else:
        folder = parts_folder(target)
        if plugin.parts and (os.path.islink(folder) or os.path.isfile(folder)):
            _set_aside(folder)
        copies = {part: f"{folder}/{os.path.basename(part)}" for part in plugin.parts}
        for original, copy in (copies | {plugin.path: target}).items():
            with open(original, "rb") as file:
                _write(copy, file.read())
    source_state.choose(store, "replacement", plugin.id, os.path.basename(target))
    source_state.choose(store, "switch", plugin.id, True)
    watchlist.forget(store)
    return target


def uninstall(store: Store, catalog: Catalog, name: str) -> str | None:
    """Set the user's plugin of this name aside, if one is in use. Returns where its text is."""
    in_use = [plugin for plugin in catalog.plugins + catalog.idle if not is_bundled(plugin)]
    paths = [p.path for p in in_use if name in (p.id, os.path.basename(p.path).lower())]
    paths += [
        path
        for path in catalog.broken
        if os.path.basename(path).lower() in (name, f"{name}.lua")
        and os.path.dirname(path) == store.caller.config_path("plugins")
    ]
    if not paths:
        return None
    kept = _set_aside(paths[0])
    if os.path.isdir(folder := parts_folder(paths[0])):
        _set_aside(folder)
    source_state.choose(store, "replacement", name.removesuffix(".lua"), None)
    watchlist.forget(store)
    return kept


def scaffold(store: Store, catalog: Catalog, name: str) -> str:
    """Write a working plugin to start from, and the types for an editor. Returns its path."""
    if not re.fullmatch(ID_PATTERN, name):
        raise UsageError("a plugin's name has only letters, digits, `-`, `_` and `.`.")
    target = store.caller.config_path("plugins", f"{name}.lua")
    if os.path.lexists(target) or any(plugin.id == name for plugin in everything(catalog)):
        raise RecallError(f"there is a plugin named {name} already. Choose another name.")
    with open(bundled_path("plugins", "authoring", "scaffold.lua"), "rb") as file:
        _write(target, file.read().replace(_SCAFFOLD_NAME.encode(), name.encode()))
    types = store.caller.config_path("plugins", "types")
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
    if os.path.isfile(path):
        with open(path, "rb") as earlier:
            if (old := earlier.read()) != content:
                atomic.write(_free_name(path), old, 0o644)
    atomic.write(path, content, 0o644)


def _free_name(path: str) -> str:
    """For keeping what may be the only copy of something that the user wrote."""
    kept, number = f"{path}.old", 1
    while os.path.lexists(kept):
        number += 1
        kept = f"{path}.old{number}"
    return kept


def _set_aside(path: str) -> str:
    os.rename(path, kept := _free_name(path))
    return kept
