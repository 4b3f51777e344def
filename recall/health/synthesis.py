"""Whether automatic synthesis works, if it is on."""

import os
from collections.abc import Iterator

from recall.health.finding import Finding
from recall.insights import last_failure, trigger


def check() -> Iterator[Finding]:
    if not os.path.exists(trigger.switch_path()):
        return
    if failure := last_failure.read():
        message = f"the last automatic run failed, at {failure}"
        yield Finding("warning", "synthesis", message, "recall synthesize")
    else:
        yield Finding("ok", "synthesis", f"runs every {trigger.EVERY} prompts")
