"""What a plugin says about itself, in a form that needs no Lua to read."""

from typing import Any, NamedTuple


class Reader(NamedTuple):
    """One kind of file that a plugin reads. Most plugins have one reader."""

    kind: str
    roots: list[str]
    globs: list[str]
    fields: list[str]
    side_files: list[str]
    rank: int


class Plugin(NamedTuple):
    id: str
    path: str
    digest: str  # of its text: a changed plugin reads its sources again
    homes: list[str]
    readers: list[Reader]
    resume: str | None

    def plain(self) -> tuple[Any, ...]:
        return tuple(self._replace(readers=[tuple(reader) for reader in self.readers]))  # type: ignore[misc]

    @classmethod
    def from_plain(cls, fields: tuple[Any, ...]) -> "Plugin":
        plugin = cls._make(fields)
        return plugin._replace(readers=[Reader._make(reader) for reader in plugin.readers])
