"""The user's choices of what is read: `sources add` and `sources remove`."""

import os

from recall.errors import RecallError, UsageError
from recall.paths import abbreviate, is_within
from recall.projects import find_repository
from recall.sources import locations, survey
from recall.sources.locations import ANYWHERE, Places
from recall.sources.manifest import PROJECT, Plugin
from recall.sources.walk import Walk
from recall.store import source_state
from recall.store.connection import transaction
from recall.store.database import Store


def add(store: Store, plugin: Plugin, typed_path: str | None) -> None:
    """Read a source in its usual places or, given a path, there."""
    if typed_path is not None:
        added = _locations_in(plugin, existing(typed_path))
    elif not _has_own_places(plugin) and not source_state.locations(store, plugin.id):
        raise UsageError(f"say where it is: `recall sources add {plugin.id} --dir PATH`.")
    else:
        here = plugin.readers[0].kind == "git" and find_repository(os.getcwd())
        added = [here] if here else []
    with transaction(store.history):
        for place in added:
            source_state.add_location(store, plugin.id, place)
        if typed_path is None:
            source_state.set_switch(store, plugin.id, True)
        elif not source_state.switches(store).get(plugin.id):
            source_state.set_switch(store, plugin.id, None)
        survey.forget(store)


def remove(store: Store, plugin: Plugin, typed_path: str | None) -> None:
    """Stop reading a source, or one of the places added to it. What is stored stays."""
    added = source_state.locations(store, plugin.id)
    if typed_path is None:
        dropped = added if plugin.opt_in else []
    else:
        dropped = [place for place in added if is_within(place, _absolute(typed_path))]
        if not dropped:
            listed = ", ".join(abbreviate(place.removesuffix(ANYWHERE)) for place in added)
            raise RecallError(
                f"{typed_path} is not among the places added to {plugin.id} ({listed or 'none'}). "
                "Without --dir, all reading of the source stops."
            )
    with transaction(store.history):
        for place in dropped:
            source_state.remove_location(store, plugin.id, place)
        if typed_path is None:
            source_state.set_switch(store, plugin.id, False)
        survey.forget(store)


def existing(typed_path: str) -> str:
    path = _absolute(typed_path)
    if not (typed_path and os.path.exists(path)):
        raise RecallError(f"there is no folder or file {typed_path!r}. Check the path.")
    return path


def _absolute(typed_path: str) -> str:
    return os.path.abspath(os.path.expanduser(typed_path))


def _has_own_places(plugin: Plugin) -> bool:
    roots = [root for reader in plugin.readers for root in reader.roots]
    is_fixed = any(root.startswith(("/", "~", "{")) for root in roots)
    return bool(is_fixed or plugin.homes or plugin.home_lists)


def _locations_in(plugin: Plugin, path: str) -> list[str]:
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
        if found := [place for place in candidates if _holds_files(plugin, place)]:
            return found
    return [path] if locations.relative_roots(first) else [path + ANYWHERE]


def _holds_files(plugin: Plugin, place: str) -> bool:
    places = Places(own=False, added=[place])
    return any(Walk(locations.roots(plugin, r, places), r).files for r in plugin.readers)
