"""Where a plugin's readers look on this machine."""

import json
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from recall.caller import Caller
from recall.sources.manifest import PROJECT, STORE, Plugin, Reader
from recall.store.database import Store
from recall.store.history import agent_homes, source_state

# Ends an added location that is not laid out like the agent's folder: its files may be anywhere.
ANYWHERE = "/**"
_VARIABLE = r"\$(\w+)"


class Root(NamedTuple):
    pattern: str  # absolute; may hold globs
    home: str  # the agent's folder, which side files are relative to
    is_in_project: bool = False


class Places(NamedTuple):
    """What a plugin's roots are filled in with."""

    caller: Caller
    own: bool  # whether the places that the plugin itself names count
    added: Sequence[str]
    projects: Sequence[str] = ()


def variables(plugin: Plugin) -> list[str]:
    return re.findall(_VARIABLE, " ".join(plugin.homes + plugin.home_lists))


def named_by_variables(caller: Caller, plugin: Plugin) -> list[str]:
    found = [_expand(caller, home) for home in plugin.homes if "$" in home]
    lists = [_expand(caller, path) for path in plugin.home_lists if "$" in path]
    return [home for home in found if home] + _listed_homes(plugin, lists)


def remember_variables(store: Store, plugin: Plugin) -> None:
    """Keep the places that variables name now: MCP clients start recall without them."""
    if _uses_own_places(store, plugin):
        for place in named_by_variables(store.caller, plugin):
            if place not in source_state.locations(store, plugin.id):
                source_state.add_location(store, plugin.id, place)


def remember_homes(store: Store, plugin: Plugin) -> None:
    """Keep, for `resume`, which of the plugin's `homes` names each place that is read."""
    caller, before = store.caller, agent_homes.load(store, plugin.id)
    choices: list[tuple[str, str]] = []
    named = {}
    for home in plugin.homes if plugin.resume else ():
        if parts := re.fullmatch(rf"(?:{_VARIABLE})?([^$]*)", home):
            if place := _expand(caller, home):
                named[place] = len(choices)
            choices.append((parts[1], parts[2].rstrip("/")) if parts[1] else ("", place))
    known = before.places if before.choices == choices else {}
    found = {}
    for added in source_state.locations(store, plugin.id):
        for place in _homes_around(plugin, added):
            # For a folder that no variable was seen to name, the closest in shape stands in.
            fitting = [n for n, (name, rest) in enumerate(choices) if name and place.endswith(rest)]
            if fitting:
                found[place] = known.get(place, max(fitting, key=lambda n: len(choices[n][1])))
    agent_homes.save(store, plugin.id, agent_homes.Homes(choices, found | named))


def _homes_around(plugin: Plugin, added: str) -> list[str]:
    if not added.endswith(ANYWHERE):
        return [added]
    inner = (_root_through(added.removesuffix(ANYWHERE), root) for root in plugin.readers[0].roots)
    return [root.home for root in inner if root]


def home_lists(caller: Caller, plugin: Plugin) -> list[str]:
    return [path for typed in plugin.home_lists if (path := _expand(caller, typed))]


def places(store: Store, plugin: Plugin, projects: Sequence[str]) -> Places:
    own = _uses_own_places(store, plugin)
    return Places(store.caller, own, source_state.locations(store, plugin.id), projects)


def roots(plugin: Plugin, reader: Reader, places: Places) -> list[Root]:
    caller, homes, found = places.caller, [], []
    if places.own:
        homes = [caller.expand_home(home) for home in plugin.homes if "$" not in home]
        homes += _listed_homes(plugin, home_lists(caller, plugin))
    for root in map(caller.expand_home, reader.roots if places.own else ()):
        if root.startswith(PROJECT):
            found += [Root(_join(p, root[len(PROJECT) :]), p, True) for p in places.projects]
        elif root.startswith(STORE):
            found.append(Root(_join(caller.data_path(), root[len(STORE) :]), caller.data_path()))
        elif os.path.isabs(root):
            found.append(Root(root, root))
    for place in places.added:
        if not place.endswith(ANYWHERE):
            homes.append(place)
        else:
            found += _roots_in_part(plugin, reader, place.removesuffix(ANYWHERE))
    for home in homes:
        if not os.path.isfile(home):
            found += [Root(_join(home, root), home) for root in relative_roots(reader)]
        elif reader is plugin.readers[0]:
            found.append(lone_root(home))
    return list(dict.fromkeys(found))


def relative_roots(reader: Reader) -> list[str]:
    """The roots that lie in a home. An added location stands in for a project too."""
    return [
        root.removeprefix(PROJECT)
        for root in reader.roots
        if not root.startswith(("/", "~", STORE))
    ]


def lone_root(path: str) -> Root:
    return Root(_join(path, ""), os.path.dirname(path) if os.path.isfile(path) else path)


def _roots_in_part(plugin: Plugin, reader: Reader, path: str) -> list[Root]:
    """For a plain folder, or a part of the agent's, such as `projects`. No root leaves it."""
    inner = [found for root in reader.roots if (found := _root_through(path, root))]
    if reader is not plugin.readers[0]:
        return inner
    whole = lone_root(path)
    return [whole._replace(home=inner[0].home) if inner else whole]


def _root_through(path: str, root: str) -> Root | None:
    """What is left of a root, if the path leads some way along it."""
    names, steps = path.split("/"), root.split("/")
    for start in range(len(names) - 1, 1, -1):
        if names[start] == steps[0] and all(map(fnmatchcase, names[start:], steps)):
            return Root(_join(path, "/".join(steps[len(names) - start :])), "/".join(names[:start]))
    return None


def _uses_own_places(store: Store, plugin: Plugin) -> bool:
    """A source that was added only with a folder reads only that folder."""
    return not plugin.opt_in or source_state.switches(store).get(plugin.id, False)


def _expand(caller: Caller, place: str) -> str:
    """Empty unless each variable in it is set."""
    if not all(map(caller.environment.get, re.findall(_VARIABLE, place))):
        return ""
    return caller.absolute(re.sub(_VARIABLE, lambda name: caller.environment[name[1]], place))


def _listed_homes(plugin: Plugin, lists: list[str]) -> list[str]:
    homes = []
    for path in filter(os.path.isfile, lists):
        try:
            with open(path, "rb") as file:
                values = [json.load(file)]
        except (OSError, ValueError, RecursionError):
            continue  # being written this moment; it is watched, and so read again
        for step in plugin.home_route.split("."):
            values = [inner for value in values for inner in _inside(value, step)]
        homes += [value for value in values if isinstance(value, str) and os.path.isabs(value)]
    return homes


def _inside(value: Any, step: str) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values()) if step == "*" else [value.get(step)]
    return value if isinstance(value, list) and step == "*" else []


def _join(folder: str, pattern: str) -> str:
    return os.path.normpath(re.sub(r"([*?[])", r"[\1]", folder) + f"/{pattern}")
