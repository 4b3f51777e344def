"""Whether the background process is running."""

from collections.abc import Iterator

from recall import settings
from recall.background import client
from recall.health.finding import Finding


def check() -> Iterator[Finding]:
    if process := client.running_process():
        yield Finding("ok", "background", f"running as process {process}")
    elif settings.background_allowed():
        yield Finding("ok", "background", "not running; it starts when needed")
    else:
        yield Finding("note", "background", "forbidden by RECALL_BACKGROUND")
