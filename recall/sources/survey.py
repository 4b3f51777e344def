"""The cheap check before each query: has anything changed since the sources were last walked?

It takes one `stat` for each watched path, and needs neither the plugins nor a directory listing.
"""

import marshal
import os
import time

from recall import __version__
from recall.paths import PACKAGE_DIR, config_path
from recall.sources import stamps
from recall.store import source_state
from recall.store.database import Store

SETUP = ""  # the name of the watch list for plugins and settings

Watchlist = tuple[list[str], int, float]  # paths, the hash of their stamps, and when it expires


class Survey:
    def __init__(self) -> None:
        self.watchlists: dict[str, Watchlist] = {}
        # MCP clients strip the environment, so only a value not seen before counts as news.
        self.variables: dict[str, set[str]] = {}

    @classmethod
    def load(cls, store: Store) -> "Survey":
        survey = cls()
        if kept := source_state.recollect(store, "survey"):
            installation, *contents = marshal.loads(kept)
            if installation == _installation():
                survey.watchlists, survey.variables = contents
        return survey

    def save(self, store: Store) -> None:
        contents = (_installation(), self.watchlists, self.variables)
        source_state.keep(store, "survey", marshal.dumps(contents, 4))

    def watch(self, name: str, seen: dict[str, int], lifetime: float = float("inf")) -> None:
        self.watchlists[name] = (list(seen), hash(tuple(seen.values())), time.time() + lifetime)

    def note_variable(self, name: str) -> None:
        self.variables.setdefault(name, {""}).add(os.environ.get(name, ""))

    def unchanged(self) -> set[str]:
        """The watch lists under which nothing has happened; none if the set-up has changed."""
        if any(os.environ.get(name, "") not in seen for name, seen in self.variables.items()):
            return set()
        quiet = {
            name
            for name, (paths, digest, expires) in self.watchlists.items()
            if time.time() < expires and hash(tuple(map(stamps.of_path, paths))) == digest
        }
        return quiet if SETUP in quiet else set()


def forget(store: Store) -> None:
    """Make the next query walk every source."""
    source_state.keep(store, "survey", None)


def _installation() -> tuple[str, ...]:
    return __version__, PACKAGE_DIR, config_path(), os.path.expanduser("~")
