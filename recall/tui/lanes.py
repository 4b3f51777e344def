"""Work that must not hold up the keyboard."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from textual.message_pump import MessagePump

from recall.errors import RecallError

Answer = TypeVar("Answer")
_Job = tuple[Callable[[], Any], Callable[[Any], object]]  # the work, and what takes its answer


class Lane:
    """Runs one job at a time in a thread. A newer job replaces any that has not yet answered.

    Textual's thread workers would all run at once, and leaving the browser would wait for them.
    """

    def __init__(self, owner: MessagePump, on_refusal: Callable[[str], object]) -> None:
        self._owner = owner
        self._on_refusal = on_refusal
        self._wanted: _Job | None = None
        self._is_running = False
        self._delay: asyncio.TimerHandle | None = None

    @property
    def is_busy(self) -> bool:
        return self._wanted is not None

    def run(
        self, job: Callable[[], Answer], then: Callable[[Answer], object], after: float = 0
    ) -> None:
        self.cancel()
        self._wanted = (job, then)
        if after:
            self._delay = asyncio.get_running_loop().call_later(after, self._start)
        else:
            self._start()

    def cancel(self) -> None:
        if self._delay:
            self._delay.cancel()
        self._wanted = self._delay = None

    def _start(self) -> None:
        self._delay = None
        if self._wanted and not self._is_running:
            self._is_running = True
            threading.Thread(target=self._work, args=[self._wanted], daemon=True).start()

    def _work(self, wanted: _Job) -> None:
        try:
            answer = wanted[0]()
        except Exception as error:  # raised again in the browser's own thread
            answer = error
        with suppress(RuntimeError):  # the browser has closed
            self._owner.call_later(self._finish, wanted, answer)

    def _finish(self, wanted: _Job, answer: object) -> None:
        self._is_running = False
        if self._wanted is None or wanted is not self._wanted:
            if not self._delay:
                self._start()
            return
        self._wanted = None
        if isinstance(answer, RecallError):
            self._on_refusal(str(answer))
        elif isinstance(answer, Exception):
            raise answer
        else:
            wanted[1](answer)
