"""The optional config.toml, and the variables that override it."""

import os
from typing import Any, TypeVar

from recall.errors import RecallError
from recall.paths import config_path

Value = TypeVar("Value")

_TYPE_NAMES = {str: "text in quotes", int: "a whole number", bool: "true or false", list: "a list"}


def load() -> dict[str, Any]:
    path = config_path("config.toml")
    if not os.path.exists(path):
        return {}
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            return _lower_keys(tomllib.loads(file.read()))
    except (OSError, ValueError) as error:
        raise RecallError(f"cannot read {path}: {error}. Save it as TOML in UTF-8.") from error


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key.lower(): _lower_keys(value) if isinstance(value, dict) else value
        for key, value in table.items()
    }


def get(name: str, default: Value) -> Value:
    """The setting with this dotted name. It must have the default's type."""
    value: Any = load()
    for key in name.split("."):
        if not isinstance(value, dict) or key not in value:
            return default
        value = value[key]
    if type(value) is not type(default):
        raise RecallError(
            f"`{name}` in {config_path('config.toml')} must be {_TYPE_NAMES[type(default)]}."
        )
    return value


def background_allowed() -> bool:
    return os.environ.get("RECALL_BACKGROUND", "").lower() not in ("0", "false", "no", "off")
