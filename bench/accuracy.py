"""How often a search finds the session that was meant: python bench/accuracy.py HOME QUERIES...

Each line of a query file has `query`, `kind`, `files` (relative to the home; any is right) and
`line` (in the first of them). The home is indexed first, vectors included.
"""

import argparse
import json
import subprocess
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import contextmanager
from pathlib import Path

from common import print_table, recall, results, stop_background


def read_queries(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def place_of(query: dict, paths: Sequence[str]) -> int | None:
    """The rank, from 0, of the first right session among these hits' files."""
    distinct = list(dict.fromkeys(paths))
    return next(
        (at for at, path in enumerate(distinct) if path.endswith(tuple(query["files"]))), None
    )


def hit_rates(places: Sequence[int | None]) -> list[str]:
    return [f"{sum(p is not None and p < k for p in places) / len(places):.3f}" for k in (1, 5)]


@contextmanager
def background(home: Path):
    """The background process, once it has done what it does on starting."""
    recall(home, "warm", "up", RECALL_BACKGROUND="1")
    while not (process := json.loads(recall(home, "status", "--json").output)["background"]):
        time.sleep(0.1)
    before = None
    while before != (before := subprocess.check_output(["ps", "-o", "time=", "-p", str(process)])):
        time.sleep(2)
    try:
        yield {"RECALL_BACKGROUND": "1"}
    finally:
        stop_background(home)


def is_right_turn(home: Path, query: dict, hit: dict) -> bool:
    """Whether no prompt lies between the hit and the labelled line."""
    prompts = results(home, "show", hit["session"], "--type", "user,task")
    earlier, later = sorted((hit["line"], query["line"]))
    return not any(earlier < prompt["line"] <= later for prompt in prompts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("queries", type=Path, nargs="+")
    parser.add_argument("--mode", default="hybrid")
    args = parser.parse_args()
    home = args.home.resolve()
    recall(home, "index", "--wait")
    table = []
    with background(home) as variables:
        for path in args.queries:
            places, turns = defaultdict(list), defaultdict(list)
            for query in read_queries(path):
                hits = results(
                    home, "search", "--mode", args.mode, "--", query["query"], **variables
                )
                labelled = [hit for hit in hits[:5] if hit["path"].endswith(query["files"][0])]
                right_turn = [is_right_turn(home, query, hit) for hit in labelled[:1]]
                for group in ("all", query["kind"]):
                    places[group].append(place_of(query, [hit["path"] for hit in hits]))
                    turns[group] += right_turn
            for group in sorted(places):
                share = f"{sum(turns[group]) / max(len(turns[group]), 1):.2f}"
                table.append(
                    [path.name, group, len(places[group]), *hit_rates(places[group]), share]
                )
    print_table(["Queries", "Kind", "Count", "hit@1", "hit@5", "Right turn"], table)


if __name__ == "__main__":
    main()
