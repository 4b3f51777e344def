"""Talking to the person: notices and progress on stderr, colour where it is wanted."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from recall.errors import RecallError
from recall.progress import Observer
from recall.text import sanitise

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from recall.store.database import Store

_SECONDS_BEFORE_A_BAR = 0.5
_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}


class Terminal(Observer):
    def __init__(self) -> None:
        self.is_quiet = False
        self.has_colour = (
            sys.stdout.isatty()
            and not os.environ.get("NO_COLOR")
            and os.environ.get("TERM") != "dumb"
        )
        self._started = time.monotonic()
        self._bar: tuple[Progress, TaskID] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear_bar()

    @contextmanager
    def current_store(self) -> Iterator["Store"]:
        """The up-to-date store. Afterwards, the background process gets its turn."""
        from recall.background import upkeep
        from recall.ingest.freshness import current_store

        with current_store(self) as store:
            self._clear_bar()
            yield store
            sys.stdout.flush()
            upkeep.hand_over(store)

    def paint(self, text: str, style: str) -> str:
        """The text must have been sanitised."""
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.has_colour and text else text

    def notice(self, message: str) -> None:
        self._clear_bar()
        if not self.is_quiet:
            sys.stdout.flush()
            print(f"recall: {sanitise(message)}", file=sys.stderr)

    def confirm(self, question: str, is_agreed: bool) -> None:
        """Go on only after a yes, typed here or given as `--yes`."""
        if is_agreed:
            return
        if not sys.stdin.isatty():
            raise RecallError("nothing was changed: there is no terminal to ask on. Add --yes.")
        sys.stdout.flush()
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise RecallError("nothing was changed.")

    def advance(self, work: str, done: int, total: int) -> None:
        if done >= total:
            self._clear_bar()
        elif self._bar:
            self._bar[0].update(self._bar[1], description=work, completed=done, total=total)
        elif self._wants_bar():
            from rich.console import Console
            from rich.progress import Progress

            progress = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar = (progress, progress.add_task(work, completed=done, total=total))
            progress.start()

    def _wants_bar(self) -> bool:
        is_slow = time.monotonic() - self._started > _SECONDS_BEFORE_A_BAR
        return is_slow and not self.is_quiet and sys.stderr.isatty()

    def _clear_bar(self) -> None:
        if self._bar:
            self._bar[0].stop()
            self._bar = None
