"""The cheap check before each query: has anything changed since the sources were last walked?

It takes one `stat` for each watched path, and needs neither the plugins nor a directory listing.
"""

import marshal
import time

from recall.caller import Caller
from recall.paths import PACKAGE_DIR
from recall.sources import stamps
from recall.store.database import Store
from recall.store.history import source_state
from recall.version import __version__

SETUP = ""  # the name of the watch list for plugins and settings

Watchlist = tuple[list[str], int, float]  # paths, the hash of their stamps, and when it expires


class Watchlists:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.lists: dict[str, Watchlist] = {}
        # MCP clients strip the environment, so only a value not seen before counts as news.
        self.variables: dict[str, set[str]] = {}

    @classmethod
    def load(cls, store: Store) -> "Watchlists":
        loaded = cls(store)
        if kept := source_state.cached(store, "survey"):
            installation, *contents = marshal.loads(kept)
            if installation == _installation(store.caller):
                loaded.lists, loaded.variables = contents
        return loaded

    def save(self) -> None:
        contents = (_installation(self._store.caller), self.lists, self.variables)
        source_state.set_cached(self._store, "survey", marshal.dumps(contents, 4))

    def watch(self, name: str, seen: dict[str, int], lifetime: float = float("inf")) -> None:
        self.lists[name] = (list(seen), hash(tuple(seen.values())), time.time() + lifetime)

    def note_variable(self, name: str) -> None:
        self.variables.setdefault(name, {""}).add(self._store.caller.environment.get(name, ""))

    def unchanged(self) -> set[str]:
        """The watch lists under which nothing has happened; none if the set-up has changed."""
        if any(
            self._store.caller.environment.get(name, "") not in seen
            for name, seen in self.variables.items()
        ):
            return set()
        unchanged = {
            name
            for name, (paths, digest, expires) in self.lists.items()
            if time.time() < expires and hash(tuple(map(stamps.of_path, paths))) == digest
        }
        return unchanged if SETUP in unchanged else set()


def forget(store: Store) -> None:
    """Make the next query walk every source."""
    source_state.set_cached(store, "survey", None)


def _installation(caller: Caller) -> tuple[str, ...]:
    return __version__, PACKAGE_DIR, caller.config_path(), caller.home
