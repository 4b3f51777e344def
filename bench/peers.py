"""The other tools that install from a registry: how to get, index and ask each."""

import json
import platform
import subprocess
import sys
import tarfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from common import measure

QUIET = {
    "AGENTSVIEW_TELEMETRY_ENABLED": "0",
    "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    "AGENTSVIEW_NO_DAEMON": "1",
}


class Tool(NamedTuple):
    name: str
    index: list[Any]
    store: str  # under the home
    search: Callable[[str], list[Any]]
    sessions: Callable[[Any], list[str]]  # from its JSON: the hits' own ids, best first
    serving: Callable[[Path], AbstractContextManager] = nullcontext


def install(folder: Path) -> None:
    if not (folder / "package").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        wanted = ["fast-resume==2.14.0", "agentsview==0.46.1"]
        subprocess.run([folder / "venv/bin/pip", "install", "--quiet", *wanted], check=True)
        pack = ["npm", "pack", "--silent", "@pratikgajjar/pi-recall@0.7.1"]
        archive = subprocess.check_output(pack, cwd=folder, text=True).strip()
        with tarfile.open(folder / archive) as package:
            package.extractall(folder, filter="data")


def tools(folder: Path) -> list[Tool]:
    processor = "x64" if platform.machine() == "x86_64" else "arm64"
    go = folder / f"package/bin/recall-linux-{processor}"
    fast_resume = folder / "venv/bin/fr"
    # The program itself, without the Python script that starts it.
    agentsview = next(folder.glob("venv/lib/*/site-packages/agentsview/bin/agentsview"))
    everything = ["--include-one-shot", "--include-children", "--include-automated"]

    @contextmanager
    def agentsview_server(home: Path) -> Iterator[None]:
        quiet = {**QUIET, "AGENTSVIEW_NO_DAEMON": "0"}
        measure([agentsview, "serve", "--background", "--no-browser", "--no-sync"], home, **quiet)
        try:
            yield
        finally:
            measure([agentsview, "serve", "stop"], home, **quiet)

    return [
        Tool(
            "pratikgajjar/recall 0.7.1",
            [go, "index"],
            ".recall",
            lambda query: [go, "find", query.lstrip("-"), "--json", "--limit", 10],
            lambda found: [hit["source_id"] for hit in found or ()],
        ),
        Tool(
            "fast-resume 2.14",
            [fast_resume, "--json", "--limit", 1],
            ".cache/fast-resume",
            lambda query: [fast_resume, "--json", "--no-refresh", "--limit", 10, "--", query],
            lambda found: [hit["id"] for hit in found["sessions"]],
        ),
        Tool(
            "agentsview 0.46.1",
            [agentsview, "sync"],
            ".agentsview",
            lambda query: [
                agentsview,
                "session",
                "search",
                "--fts",
                "--json",
                *everything,
                "--",
                query,
            ],
            lambda found: [hit["session_id"].rpartition(":")[2] for hit in found["matches"] or ()],
            agentsview_server,
        ),
    ]


def answer(tool: Tool, query: str, home: Path, **variables: str) -> tuple[float | None, list[str]]:
    """The seconds taken and the sessions found. A query that a tool refuses is a miss."""
    try:
        run = measure(tool.search(query), home, **QUIET, **variables)
    except RuntimeError:
        return None, []
    return run.seconds, list(dict.fromkeys(tool.sessions(json.loads(run.output))))
