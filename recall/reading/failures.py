"""The commands that failed in one session."""

from typing import NamedTuple

from recall.records import TOOL_TYPES
from recall.store import events
from recall.store.database import Store


class Failure(NamedTuple):
    number: int  # of the result
    command: str
    output: str
    passed_later: bool


def of_session(store: Store, session_row: int) -> list[Failure]:
    """Each command's last failure. Those that never passed come first, and then the newest."""
    headings = events.headings(store, session_row)
    failed_tools = {h.tool for h in headings if h.error}
    rows = [h.row for h in headings if h.type in TOOL_TYPES and h.tool in failed_tools]
    commands: dict[int | None, str] = {}
    failures: dict[str, Failure] = {}
    for event in events.in_order(store, rows):
        if not event.shell or event.superseded:
            continue
        if event.type == "tool_call":
            commands[event.call] = event.text
        elif (command := commands.pop(event.call, None)) and event.error:
            failures[command] = Failure(event.number, command, event.text, passed_later=False)
        elif command in failures:
            failures[command] = failures[command]._replace(passed_later=True)
    return sorted(failures.values(), key=lambda failure: (failure.passed_later, -failure.number))
