"""The hook that agents run. They wait for it, so it only starts the work and prints nothing."""

import json
import os
import select
import time
from collections.abc import Callable
from typing import Any

from recall.insights import trigger
from recall.processes import start_detached

Event = dict[str, Any]

_INPUT_SECONDS = 0.5
_LONGEST_INPUT = 16 << 20


def _save_history(event: Event) -> None:
    start_detached("_catch_up", "thorough")


def _count_prompt(event: Event) -> None:
    trigger.count_prompt()


# By the event's name. Any other event, or none, just saves history.
_HANDLERS: dict[str, Callable[[Event], None]] = {
    "SessionEnd": _save_history,
    "UserPromptSubmit": _count_prompt,
}


def run() -> None:
    event = _read_event()
    _HANDLERS.get(str(event.get("hook_event_name")), _save_history)(event)


def _read_event() -> Event:
    """Does not count on the agent to close stdin, nor to send anything."""
    data = bytearray()
    deadline = time.monotonic() + _INPUT_SECONDS
    try:
        while not os.isatty(0) and len(data) < _LONGEST_INPUT:
            is_ready = select.select([0], [], [], max(0, deadline - time.monotonic()))[0]
            if not (is_ready and (chunk := os.read(0, 1 << 20))):
                break
            data += chunk
        event = json.loads(data)
    except (OSError, ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}
