"""The optional config.toml."""

import os
from typing import Any, TypeVar

from recall.caller import Caller
from recall.errors import RecallError

Value = TypeVar("Value")

_TYPE_NAMES = {str: "text in quotes", int: "a whole number", bool: "true or false", list: "a list"}


def file_of(caller: Caller) -> str:
    return caller.config_path("config.toml")


def load(caller: Caller) -> dict[str, Any]:
    return _read(file_of(caller))


def redaction_patterns(caller: Caller) -> dict[str, str]:
    """Each by a name for messages, which must not quote it: it may be the secret itself."""
    return {
        f"pattern {number} of `redact.patterns` in {path}": pattern
        for path in caller.privacy_paths("config.toml")
        for number, pattern in enumerate(_read(path).get("redact", {}).get("patterns", []), 1)
    }


def _read(path: str) -> dict[str, Any]:
    if not os.path.lexists(path):
        return {}
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            table = _lower_keys(tomllib.loads(file.read()))
    except (OSError, ValueError, RecursionError) as error:
        raise RecallError(f"cannot read {path}: {error}. Save it as TOML in UTF-8.") from error
    # Passing over a slip here would store what the user meant to hide.
    redact = table.get("redact", {})
    patterns = redact.get("patterns", []) if isinstance(redact, dict) else None
    strays = [
        name
        for name, value in table.items()
        for key in (name, *(value if isinstance(value, dict) else ()))
        if name != "redact" and key.startswith(("pattern", "redact", "privacy", "ignore"))
    ]
    is_list = isinstance(patterns, list) and all(isinstance(text, str) for text in patterns)
    if strays or not is_list or redact.keys() - {"patterns"}:
        raise RecallError(
            f"in {path}, `redact.patterns` must be a list, `patterns = [...]` under [redact], and "
            "each must be in quotes. What is to be ignored goes in .recallignore."
        )
    return table


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key.lower(): _lower_keys(value) if isinstance(value, dict) else value
        for key, value in table.items()
    }


def get(caller: Caller, name: str, default: Value) -> Value:
    """The setting with this dotted name. It must have the default's type."""
    value: Any = load(caller)
    for key in name.split("."):
        if not isinstance(value, dict) or key not in value:
            return default
        value = value[key]
    if type(value) is not type(default):
        raise RecallError(f"`{name}` in {file_of(caller)} must be {_TYPE_NAMES[type(default)]}.")
    return value


def get_texts(caller: Caller, name: str) -> list[str]:
    """The setting with this dotted name, which is a list of texts."""
    texts: list[str] = get(caller, name, [])
    if not all(isinstance(text, str) for text in texts):
        raise RecallError(f"each of `{name}` in {file_of(caller)} must be in quotes.")
    return texts
