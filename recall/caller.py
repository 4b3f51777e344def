"""Who is asking: their folder, environment and time zone, and the places that follow from those.

Code below the front ends asks this, never the process, so one process can answer for others.
"""

import os
from collections.abc import Mapping
from functools import cached_property

from recall.errors import RecallError
from recall.paths import is_within

TYPE_CHECKING = False  # the hook needs neither `typing` nor `datetime`
if TYPE_CHECKING:
    from datetime import tzinfo

# A zone file with no transitions, in which the rule that follows it holds at all times.
_RULE_ONLY_ZONE = 2 * (b"TZif2" + bytes(34) + b"\1\0\0\0\1" + bytes(7))


class Caller:
    def __init__(self, folder: str | None, environment: Mapping[str, str]) -> None:
        self.folder = folder  # None if it has been deleted
        self.environment = dict(environment)
        # Only over MCP: when the agent started the server, and its own name for the session.
        self.connected_at: int | None = None
        self.thread: object = None
        home = environment["HOME"] if "HOME" in environment else _home_of_user()
        self.home = home.rstrip("/") or "/"
        if chosen := environment.get("RECALL_HOME"):
            self._config = self._data = self.environment["RECALL_HOME"] = self.absolute(chosen)
        else:
            # XDG_DATA_HOME is not consulted: MCP clients strip it, which would split the store.
            self._config = self.absolute("~/.recall")
            self._data = self.absolute("~/.local/share/recall")

    @classmethod
    def of_process(cls) -> "Caller":
        try:
            return cls(os.getcwd(), os.environ)
        except FileNotFoundError:
            return cls(None, os.environ)

    def with_store(self, folder: str) -> "Caller":
        return Caller(self.folder, {**self.environment, "RECALL_HOME": folder})

    def config_path(self, *names: str) -> str:
        """A place for what the user writes."""
        return os.path.join(self._config, *names)

    def privacy_paths(self, name: str) -> list[str]:
        """What the user keeps out stays out under RECALL_HOME, so the usual place counts too."""
        return list(dict.fromkeys([self.absolute(f"~/.recall/{name}"), self.config_path(name)]))

    def data_path(self, *names: str) -> str:
        """A place for what recall stores."""
        return os.path.join(self._data, *names)

    def expand_home(self, path: str) -> str:
        if is_within(path, "~"):
            return (self.home.rstrip("/") + path[1:]) or "/"
        return os.path.expanduser(path)  # `~name` does not depend on the environment

    def absolute(self, typed: str) -> str:
        path = self.expand_home(typed)
        if self.folder is None and not os.path.isabs(path):
            raise RecallError("the current folder has been deleted. Change to another.")
        return os.path.normpath(os.path.join(self.folder or "/", path))

    def abbreviate(self, path: str) -> str:
        is_at_home = self.home != "/" and is_within(path, self.home)
        return "~" + path[len(self.home) :] if is_at_home else path

    def find_program(self, name: str) -> str | None:
        from shutil import which

        folders = map(self.absolute, os.get_exec_path(self.environment))
        return which(self.absolute(name) if "/" in name else name, path=os.pathsep.join(folders))

    @property
    def allows_background(self) -> bool:
        setting = self.environment.get("RECALL_BACKGROUND", "")
        return setting.lower() not in ("0", "false", "no", "off")

    @cached_property
    def zone(self) -> "tzinfo | None":
        """None is `datetime`'s name for the zone of this process, which needs no loading."""
        name = self.environment.get("TZ")
        return None if name == os.environ.get("TZ") else _zone_named(name)


def _home_of_user() -> str:
    import pwd

    return pwd.getpwuid(os.getuid()).pw_dir


def _zone_named(name: str | None) -> "tzinfo":
    """Reads TZ as the C library does: a file, a zone's name or a rule such as `MSK-3`; else UTC."""
    from datetime import UTC
    from io import BytesIO
    from zoneinfo import TZPATH, ZoneInfo

    name = "/etc/localtime" if name is None else name.removeprefix(":")
    try:
        for path in filter(os.path.isfile, (os.path.join(folder, name) for folder in TZPATH)):
            with open(path, "rb") as file:
                return ZoneInfo.from_file(file)
        return ZoneInfo.from_file(BytesIO(_RULE_ONLY_ZONE + f"\n{name}\n".encode()))
    except ValueError:
        return UTC


class Observer:
    """How the caller hears of notices and progress. Front ends override what they show."""

    def notice(self, message: str) -> None:
        """One line that the user should know."""

    def advance(self, work: str, done: int, total: int) -> None:
        """Part of the named work is done; all of it when `done` equals `total`."""
