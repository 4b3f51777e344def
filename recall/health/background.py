"""Whether the background process is running, and watching."""

from collections.abc import Iterator

from recall import settings
from recall.background import client, watch_switch
from recall.health.finding import Finding


def check() -> Iterator[Finding]:
    if state := client.state():
        doing = "watching" if state.is_watching else "not watching"
        origin = " (`recall serve`)" if state.is_foreground else ""
        yield Finding("ok", "background", f"running as process {state.process}{origin}, {doing}")
    elif not settings.background_allowed():
        yield Finding("note", "background", "forbidden by RECALL_BACKGROUND")
    elif watch_switch.is_on():
        message = "not running, although watching is on"
        yield Finding("warning", "background", message, "recall watch on")
    else:
        yield Finding("ok", "background", "not running; it starts when needed")
