"""The hook that agents run. They wait for it, so it only starts the work and prints nothing."""

import json
import os
import select
import time

from recall import processes
from recall.caller import Caller
from recall.insights import trigger

_INPUT_SECONDS = 0.5
_LONGEST_INPUT = 16 << 20


def run(caller: Caller) -> None:
    if _read_event().get("hook_event_name") == "UserPromptSubmit":
        trigger.count_prompt(caller)
    else:  # any other event, or none, just saves history
        processes.start(caller, "_catch_up", "thorough")


def _read_event() -> dict[str, object]:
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
