"""The [synthesis] table of config.toml."""

import shlex
from typing import NamedTuple

from recall import settings
from recall.errors import RecallError
from recall.filters import source_name
from recall.paths import config_path

_LEAST = {"timeout": 1, "daily_runs": 0, "session_tokens": 200, "batch_tokens": 1_000}


class Config(NamedTuple):
    command: tuple[str, ...] = ()  # none means Claude Code
    model: str = "haiku"
    sources: tuple[str, ...] = ("claude",)
    timeout: int = 300  # seconds, for one call
    daily_runs: int = 5
    session_tokens: int = 6_000
    batch_tokens: int = 32_000


def load() -> Config:
    """Passing over a slip here could send history to a provider that the user did not choose."""
    everything = settings.load()
    for name, value in everything.items():
        holds_command = "command" in (value if isinstance(value, dict) else [name])
        if name != "synthesis" and (name.startswith(("synth", "insight")) or holds_command):
            raise _mistake(f"`{name}` means nothing. Put these settings under [synthesis]")
    table = everything.get("synthesis", {})
    if not isinstance(table, dict) or table.keys() - set(Config._fields):
        raise _mistake(f"[synthesis] is a table that takes only {', '.join(Config._fields)}")
    plain = ("model", *_LEAST)
    config = Config(**{n: settings.get(f"synthesis.{n}", getattr(Config(), n)) for n in plain})
    for name, least in _LEAST.items():
        if getattr(config, name) < least:
            raise _mistake(f"`synthesis.{name}` must be at least {least:,}")
    if "command" in table:
        config = config._replace(command=_words("command", table["command"]))
    if "sources" in table:
        names = " ".join(_words("sources", table["sources"])).replace(",", " ").split()
        config = config._replace(sources=tuple(map(source_name, names)))
    return config._replace(session_tokens=min(config.session_tokens, config.batch_tokens))


def _words(name: str, value: object) -> tuple[str, ...]:
    """A list, or one text that is split as a shell would."""
    try:
        words = (
            shlex.split(value)
            if isinstance(value, str)
            else settings.get_texts(f"synthesis.{name}")
        )
    except ValueError as error:
        raise _mistake(f"`synthesis.{name}` has a quote that is not closed") from error
    if not "".join(words).strip(" ,") or "\0" in "".join(words):
        raise _mistake(f"`synthesis.{name}` names nothing. Fill it in, or leave it out")
    return tuple(words)


def _mistake(message: str) -> RecallError:
    return RecallError(f"in {config_path('config.toml')}, {message}.")
