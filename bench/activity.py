"""Times the activity and file commands: python bench/activity.py HOME

HOME is a home folder with agents' history in it. It is only read. With RECALL_HOME set, the store
there is used, and kept.
"""

import os
import statistics
import sys
from collections import Counter
from pathlib import Path

from common import bare_python_ms, link_history, print_table, recall, results, scratch_home

RUNS = 7


def commands(home, variables):
    changes = results(home, "diffs", "-n", "1500", **variables)
    [(busiest, _)] = Counter(change["path"] for change in changes).most_common(1)
    projects = results(home, "projects", **variables)
    largest = max(projects, key=lambda project: project["events"])["project"]
    plain = (
        "timeline", "timeline --last", "timeline --source claude", "conversation --with-tools",
        "history", "projects list", "projects status", "errors", "symbols",
        "symbols --search handle*", "symbols --search *Error", "symbols --search absent*", "diffs",
    )  # fmt: skip
    yield from ((line, line.split()) for line in plain)
    for name in ("timeline", "errors", "diffs"):
        yield f"{name} --repo LARGEST", [name, "--repo", largest]
    for name in ("file", "file-history", "reconstruct", "diffs --file"):
        yield f"{name} BUSIEST", [*name.split(), busiest, "--json"]
    yield "reconstruct OLDEST", ["reconstruct", changes[-1]["path"], "--json"]


def main(history):
    variables = {name: os.environ[name] for name in ("RECALL_HOME",) if name in os.environ}
    with scratch_home() as home:
        link_history(history, home)
        recall(home, "index", **variables)
        rows = []
        for name, words in commands(home, variables):
            first, *later = (recall(home, *words, **variables) for _ in range(RUNS + 1))
            wall = statistics.median(run.seconds for run in later)
            cpu = statistics.median(run.cpu_seconds for run in later)
            rows.append((f"`{name}`", *(round(1000 * s) for s in (first.seconds, wall, cpu))))
        print_table(("Command", "First, ms", "Median, ms", "Median CPU, ms"), rows)
        print(f"A bare Python starts in {bare_python_ms(home):.0f} ms.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
