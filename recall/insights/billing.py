"""What a call of Claude Code is charged to. With `-p` it takes any key over the sign-in."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from recall.caller import Caller

_KEYS = (
    "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR",
    "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID",
)  # fmt: skip
_PROVIDER = re.compile(r"CLAUDE_CODE_USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)")
_NO_THIRD_PARTY = re.compile(
    r"|https?://(?:api\.anthropic\.com|localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:/.*)?"
)


class Credential(NamedTuple):
    clause: str  # follows the command's name in a sentence
    withheld: tuple[str, ...] = ()  # the variables that the command does not get
    unapproved: str = ""  # what would be billed, though the user has not agreed to it


def of_claude(caller: Caller, pay_per_use: bool) -> Credential:
    path, settings = _claude_settings(caller)
    own = given if isinstance(given := settings.get("env"), dict) else {}
    in_shell = _billed(caller.environment)
    in_file = _billed(own) + ["apiKeyHelper"] * bool(settings.get("apiKeyHelper"))
    names = " and ".join(in_shell + [f"{name} in {path}" for name in in_file])
    if not names:
        return Credential(" with your sign-in")
    if pay_per_use:
        return Credential(f", billed through {names}")
    # Without its switch or key, history would go to another provider, or the sign-in to a gateway.
    address = str({**caller.environment, **own}.get("ANTHROPIC_BASE_URL", ""))
    if in_file or set(in_shell) - set(_KEYS) or not _NO_THIRD_PARTY.fullmatch(address):
        return Credential(f", once `pay_per_use` lets it bill {names}", unapproved=names)
    return Credential(f" with your sign-in, not {names}", tuple(in_shell))


def of_other_command(caller: Caller) -> Credential:
    """The user chose it, and it may need any key."""
    names = " and ".join(_billed(caller.environment))
    return Credential(names and f", which can use {names}")


def _billed(variables: Mapping[str, object]) -> list[str]:
    return [
        name
        for name, value in sorted(variables.items())
        if (name in _KEYS or _PROVIDER.fullmatch(name))
        and str(value).lower() not in ("", "0", "false", "no", "off")
    ]


def _claude_settings(caller: Caller) -> tuple[str, dict[str, Any]]:
    folder = caller.environment.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    path, found = caller.absolute(f"{folder}/settings.json"), None
    with suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        found = json.load(file)
    return caller.abbreviate(path), found if isinstance(found, dict) else {}
