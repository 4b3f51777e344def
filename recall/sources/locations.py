"""Where a plugin's readers look on this machine."""

import os
import re
from typing import NamedTuple

from recall.sources.manifest import Plugin, Reader
from recall.store import source_state
from recall.store.database import Store

_VARIABLE = r"\$(\w+)"


class Root(NamedTuple):
    pattern: str  # absolute; may hold globs
    home: str  # the agent's folder, which side files are relative to


def variables(plugin: Plugin) -> list[str]:
    return [name for home in plugin.homes for name in re.findall(_VARIABLE, home)]


def remember_variables(store: Store, plugin: Plugin) -> None:
    """Keep the places that variables name now: MCP clients start recall without them."""
    for home in plugin.homes:
        names = re.findall(_VARIABLE, home)
        if names and all(os.environ.get(name) for name in names):
            place = os.path.abspath(os.path.expanduser(os.path.expandvars(home)))
            if place not in source_state.locations(store, plugin.id):
                source_state.add_location(store, plugin.id, place)


def roots(store: Store, plugin: Plugin, reader: Reader) -> list[Root]:
    homes = [os.path.expanduser(home) for home in plugin.homes if "$" not in home]
    homes += source_state.locations(store, plugin.id)
    found = []
    for root in map(os.path.expanduser, reader.roots):
        if os.path.isabs(root):
            found.append(Root(root, root))
        else:
            found += [Root(os.path.normpath(f"{_escape(home)}/{root}"), home) for home in homes]
    return list(dict.fromkeys(found))


def _escape(path: str) -> str:
    return re.sub(r"([*?[])", r"[\1]", path)
