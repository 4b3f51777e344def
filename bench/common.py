"""What the benchmarks share: scratch homes, whole-process timing and tables."""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

# RECALL_EXECUTABLE=dist/recall measures the single file instead of this environment's command.
RECALL = os.path.abspath(
    os.environ.get("RECALL_EXECUTABLE") or Path(sys.executable).with_name("recall")
)
AGENT_FOLDERS = (".claude", ".codex", ".pi")
_UNPACKED = str(Path(__file__).resolve().parent.parent / "build/unpacked")
_KEPT_VARIABLES = ("PATH", "LANG", "HF_", "SSL_", "REQUESTS_CA", "CURL_CA")


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # of the largest process
    output: str


def environment(home: Path, **extra: str) -> dict[str, str]:
    """Nothing in it leads to the real home, and the background process is off."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(_KEPT_VARIABLES)}
    ours = {"RECALL_BACKGROUND": "0", "RECALL_CACHE": _UNPACKED}
    return {**kept, "HOME": str(home), **ours, **extra}


def measure(command: Sequence[Any], home: Path, stdin: str = "", **variables: str) -> Run:
    """Run a command to its end. Raises if it fails."""
    with tempfile.TemporaryFile() as errors, tempfile.TemporaryFile() as given:
        given.write(stdin.encode())
        given.seek(0)
        started = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)),
            env=environment(home, **variables),
            cwd=home,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process:
            output = process.stdout.read().decode(errors="replace")
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            raise RuntimeError(f"{command} failed: {errors.read().decode(errors='replace')}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(seconds, usage.ru_utime + usage.ru_stime, peak, output)


def recall(home: Path, *words: Any, stdin: str = "", **variables: str) -> Run:
    return measure([RECALL, *words], home, stdin, **variables)


def results(home: Path, *words: Any, **variables: str) -> list[dict[str, Any]]:
    return json.loads(recall(home, "--json", *words, **variables).output)["results"]


def median_ms(runs: Iterable[Run]) -> float:
    return 1000 * statistics.median(run.seconds for run in runs)


def bare_python_ms(home: Path) -> float:
    """The floor for any whole-process time, against which runs on other machines compare."""
    return median_ms(measure([sys.executable, "-c", "pass"], home) for _ in range(15))


@contextmanager
def scratch_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="recall-bench-") as folder:
        yield Path(folder)


def link_history(history: Path, home: Path) -> None:
    """Let a scratch home see another home's transcripts."""
    for folder in AGENT_FOLDERS:
        if (history / folder).exists():
            (home / folder).symlink_to((history / folder).resolve())


def stop_background(home: Path) -> None:
    if process := json.loads(recall(home, "status", "--json").output)["background"]:
        os.kill(process, signal.SIGTERM)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown."""
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
