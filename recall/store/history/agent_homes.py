"""Which of its agent's homes a session lies in, and the variables that lead the agent there."""

import marshal
import os
import shlex
from contextlib import suppress
from typing import NamedTuple

from recall.paths import is_within
from recall.records import StoredSession
from recall.store.database import Store


class Homes(NamedTuple):
    """Worked out from this machine's plugins and places alone, never from a backup."""

    # A plugin's `homes` in order: a variable and what follows it, or "" and a whole path.
    choices: list[tuple[str, str]]
    places: dict[str, int]  # for each home that is read, the choice that names it


def load(store: Store, source: str) -> Homes:
    kept = store.history.get_meta(f"homes:{source}")
    return Homes(*marshal.loads(kept)) if kept else Homes([], {})


def save(store: Store, source: str, homes: Homes) -> None:
    if homes != load(store, source):
        store.history.set_meta(f"homes:{source}", marshal.dumps(tuple(homes), 4))


def variables_for(store: Store, session: StoredSession) -> dict[str, str | None]:
    """What to set for the agent to find the session; None is a variable to take away."""
    choices, places = load(store, session.source)
    path, environment = session.path or "", store.caller.environment
    home = max((place for place in places if is_within(path, place)), key=len, default=None)
    if home is None:
        return {}
    chosen = places[home]
    for number, (name, rest) in enumerate(choices):
        if not name or environment.get(name):
            # The home that the agent would use anyway stays, if a link gives it the same file.
            usual = store.caller.absolute(environment.get(name, "") + rest)
            with suppress(OSError):
                if usual == home or os.path.samefile(usual + path[len(home) :], path):
                    home, chosen = usual, number
            break
    name, rest = choices[chosen]
    rivals = dict.fromkeys(rival for rival, _ in choices[:chosen] if environment.get(rival))
    return rivals | ({name: home.removesuffix(rest) or "/"} if name else {})


def shell_line(variables: dict[str, str | None], command: list[str]) -> str:
    unset = [word for name, value in variables.items() if value is None for word in ("-u", name)]
    given = [f"{name}={value}" for name, value in variables.items() if value is not None]
    return shlex.join(["env", *unset, *given, *command] if variables else command)
