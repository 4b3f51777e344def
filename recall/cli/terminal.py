"""Talking to the person: notices and progress on stderr, colour where it is wanted."""

import sys
import time
from typing import TYPE_CHECKING, Self

from recall.caller import Caller, Observer
from recall.errors import RecallError
from recall.text import one_line, sanitise

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


_SECONDS_BEFORE_A_BAR = 0.5
_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}


class Terminal(Observer):
    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.is_quiet = False
        self.has_colour = (
            sys.stdout.isatty()
            and not caller.environment.get("NO_COLOR")
            and caller.environment.get("TERM") != "dumb"
        )
        self._started = time.monotonic()
        self._bar: tuple[Progress, TaskID] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear_bar()

    def paint(self, text: str, style: str) -> str:
        """The text must have been sanitised."""
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self.has_colour and text else text

    def path(self, path: str | None, width: int = 300) -> str:
        return one_line(self.caller.abbreviate(path or ""), width)

    def notice(self, message: str) -> None:
        self.clear_bar()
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
            self.clear_bar()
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

    def clear_bar(self) -> None:
        if self._bar:
            self._bar[0].stop()
            self._bar = None
