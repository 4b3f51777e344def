"""What a plugin says about itself, in a form that needs no Lua to read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from recall.paths import PACKAGE_DIR

LIBRARY = f"{PACKAGE_DIR}/worker/library.lua"
ID_PATTERN = r"[A-Za-z0-9][\w.-]{0,63}"
PROJECT = "{project}"  # in a root: each folder that an agent has worked in
STORE = "{store}"  # in a root: recall's data folder


def parts_folder(plugin_path: str) -> str:
    return plugin_path.removesuffix(".lua")


class Reader(NamedTuple):
    """One kind of file that a plugin reads. Most plugins have one reader."""

    kind: str
    roots: list[str]
    globs: list[str]
    skipped: list[str]  # globs on folders' names
    members: list[str]  # globs on the names in a zip archive
    fields: list[str]
    ignored_types: list[str]
    side_files: list[str]
    rank: int
    uses_projects: bool
    is_dormant: bool  # no agent writes this format any more, so queries do not watch its files
    tables: list[str]
    # SQL, for a database that holds many units.
    keys: str | None = None
    stamp: str | None = None
    changed: Sequence[str] = ()
    related: str | None = None

    @property
    def reads_database(self) -> bool:
        return self.kind in ("kv", "sqlite")


class Plugin(NamedTuple):
    id: str
    path: str
    digest: str  # of its versions or text: when it changes, the sources are read again
    parts: list[str]  # the files that it loaded with `recall.part`
    homes: list[str]
    readers: list[Reader]
    resume: str | None
    description: str
    opt_in: bool
    yields_to: str | None  # the source that keeps a session which both hold
    home_lists: list[str]  # JSON files that name further homes
    home_route: str  # where in those files

    def plain(self) -> tuple[Any, ...]:
        return tuple(self._replace(readers=[tuple(reader) for reader in self.readers]))  # type: ignore[misc]

    @classmethod
    def from_plain(cls, fields: tuple[Any, ...]) -> "Plugin":
        plugin = cls._make(fields)
        return plugin._replace(readers=[Reader._make(reader) for reader in plugin.readers])
