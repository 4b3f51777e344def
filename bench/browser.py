"""The browser's latencies, from a key written to a terminal until the answer is read from it.

python bench/browser.py HOME    a scratch home; it is indexed if need be
"""

import fcntl
import json
import os
import re
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from common import RECALL, environment, print_table, recall, scratch_home

QUERIES = ("import cycle", "connection refused", "why does the token refresh fail", "sqlite lock")
_STARTS = 7
_EMPTY_APP = """
import gc; gc.disable()
from textual.app import App
from textual.widgets import Input
class Empty(App):
    def compose(self): yield Input("recent")
Empty(ansi_color=True).run()
"""


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def time(self, keys: str, awaited: str) -> float:
        """Milliseconds until the output matches."""
        started, output = time.perf_counter(), b""
        os.write(self._descriptor, keys.encode())
        while not re.search(awaited.encode(), output):
            if not select.select([self._descriptor], [], [], 30)[0]:
                raise TimeoutError(f"{keys!r} did not bring {awaited!r}")
            output += os.read(self._descriptor, 1 << 16)
        return 1000 * (time.perf_counter() - started)

    def rest(self, seconds: float) -> None:
        """Until nothing has been drawn for so long."""
        while select.select([self._descriptor], [], [], seconds)[0]:
            os.read(self._descriptor, 1 << 16)


@contextmanager
def started(command: Sequence[str], home: Path) -> Iterator[Terminal]:
    near, far = os.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 40, 140, 0, 0))
    variables = environment(home, TERM="xterm-256color")
    with subprocess.Popen(command, stdin=far, stdout=far, stderr=far, env=variables) as process:
        try:
            yield Terminal(near)
        finally:
            process.terminate()
            os.close(near)
            os.close(far)


def first_screen(command: Sequence[str], home: Path) -> float:
    with started(command, home) as terminal:
        return terminal.time("", "recent")


def keystrokes(home: Path) -> list[float]:
    """The status line is drawn again with each new list."""
    taken = []
    with started([RECALL], home) as terminal:
        terminal.time("", "recent")
        for query in QUERIES:
            terminal.rest(1.5)
            for letter in query:
                taken.append(terminal.time(letter, "found "))
                terminal.rest(0.08)
            terminal.time("\x15", "recent")
    return taken


def long_session() -> tuple[float, float]:
    """Opening 10,000 events in the reader, and going to their start."""
    with scratch_home() as home:
        path = home / ".claude/projects/-long/long.jsonl"
        path.parent.mkdir(parents=True)
        with path.open("w") as file:
            for number in range(10_000):
                role = ("user", "assistant")[number % 2]
                text = f"Step{number}x is **done**:\n\n```python\nprint({number})\n```"
                record = {"type": role, "uuid": f"u{number}", "sessionId": "long", "cwd": "/long"}
                record["timestamp"] = "2026-03-12T10:00:00Z"
                record["message"] = {"role": role, "content": [{"type": "text", "text": text}]}
                print(json.dumps(record), file=file)
        recall(home, "index")
        with started([RECALL], home) as terminal:
            terminal.time("", "recent")
            return terminal.time("\r", "100%"), terminal.time("g", "Step1x")


def main(home: Path) -> None:
    recall(home, "index")
    commands = ([RECALL], [sys.executable, "-c", _EMPTY_APP])
    starts = [[first_screen(command, home) for command in commands] for _ in range(_STARTS)]
    own, floor = map(statistics.median, zip(*starts, strict=True))
    typed = keystrokes(home)
    opening, jump = long_session()
    figures = {
        "first screen": own,
        "first screen of an empty Textual app": floor,
        "keystroke to results, median": statistics.median(typed),
        "keystroke to results, 90th percentile": statistics.quantiles(typed, n=10)[-1],
        "first screen to reading 10,000 events": opening,
        "from their end to their start": jump,
    }
    print_table(["what", "ms"], [(name, round(ms)) for name, ms in figures.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
