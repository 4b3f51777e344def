"""recall beside its peers, on one history: python bench/compare.py HOME QUERIES

Prints the table in docs/benchmarks.md. The query file's form is in accuracy.py. Every tool runs in
a scratch home that links to HOME's agent folders, in a network namespace, so this needs Linux.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import peers
from accuracy import background, hit_rates, read_queries
from common import RECALL, bare_python_ms, link_history, measure, print_table, recall, scratch_home
from peers import Tool

_TOOLS = Path(__file__).parent.parent / "build/peers"
_STORE = ".local/share/recall"


def our_tool(name: str, mode: str) -> Tool:
    return Tool(
        name,
        [RECALL, "index"],
        _STORE,
        lambda query: [RECALL, "search", "--json", "--mode", mode, "--", query],
        lambda found: [hit["session"].partition(":")[2] for hit in found["results"]],
    )


def megabytes(folder: Path) -> float:
    files = (path for path in folder.rglob("*") if path.is_file() and "models" not in path.parts)
    return sum(path.stat().st_size for path in files) / 1e6


def index_columns(tool: Tool, home: Path, repeats: int) -> list[str]:
    runs = []
    for _ in range(repeats):
        shutil.rmtree(home / tool.store, ignore_errors=True)
        runs.append(measure(tool.index, home, **peers.QUIET))
    seconds = statistics.median(run.seconds for run in runs)
    return [f"{seconds:.1f} s", f"{max(run.peak_bytes for run in runs) / 1e6:.0f} MB"]


def query_columns(tool: Tool, home: Path, queries: list[dict], **variables: str) -> list[str]:
    seconds, places = [], []
    for query in queries:
        taken, found = peers.answer(tool, query["query"], home, **variables)
        seconds += [taken] if taken else []
        right = (at for at, name in enumerate(found) if any(name in f for f in query["files"]))
        places.append(next(right, None))
    median = f"{1000 * statistics.median(seconds):.0f} ms"
    return [f"{megabytes(home / tool.store):.0f} MB", median, *hit_rates(places)]


def embed(home: Path, args: argparse.Namespace) -> None:
    (home / _STORE / "models").symlink_to(args.tools / "model-home" / _STORE / "models")
    if args.vectors:
        source = [] if args.vectors == "random" else [os.path.abspath(args.vectors)]
        measure([sys.executable, Path(__file__).with_name("vectors.py").resolve(), *source], home)
    print(f"Embedding took {recall(home, 'index', '--wait').seconds:.0f} s.", file=sys.stderr)


def compare(args: argparse.Namespace) -> None:
    queries = read_queries(args.queries)
    rows = []
    with scratch_home() as home:
        recall(home, "--version")  # the single file unpacks itself once
        link_history(args.home, home)
        words = our_tool("recall, by words", "keyword")
        rows.append([words.name, *index_columns(words, home, args.repeats)])
        rows[0] += query_columns(words, home, queries)
        embed(home, args)
        hybrid = our_tool("recall, hybrid, nothing running", "hybrid")
        rows.append([hybrid.name, "", "", *query_columns(hybrid, home, queries)])
        with background(home) as variables:
            columns = query_columns(hybrid, home, queries, **variables)
        rows.append(["recall, hybrid", "", "", *columns])
        for tool in peers.tools(args.tools):
            row = [tool.name, *index_columns(tool, home, args.repeats)]
            with tool.serving(home):
                rows.append(row + query_columns(tool, home, queries))
        floor = bare_python_ms(home)
    print_table(["Tool", "Index", "Peak memory", "Store", "Median query", "hit@1", "hit@5"], rows)
    print(f"\n`python -c pass` took {floor:.0f} ms.")


def prepare(tools: Path) -> None:
    """Everything that needs the network: the peers, and the model."""
    peers.install(tools)
    home = tools / "model-home"
    shutil.copytree(Path(__file__).parent.parent / "examples/home", home, dirs_exist_ok=True)
    recall(home, "index", "--wait")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=lambda path: Path(path).resolve())
    parser.add_argument("queries", type=Path)
    parser.add_argument("--tools", type=lambda path: Path(path).resolve(), default=_TOOLS)
    parser.add_argument("--repeats", type=int, default=3, help="of each first index")
    parser.add_argument(
        "--vectors", help="a search.db of the same history, or `random`: see vectors.py"
    )
    args = parser.parse_args()
    if os.environ.get("BENCH_OFFLINE"):
        return compare(args)
    prepare(args.tools)
    isolated = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
    ]
    offline = {**os.environ, "BENCH_OFFLINE": "1"}
    return sys.exit(subprocess.call([*isolated, sys.executable, *sys.argv], env=offline))


if __name__ == "__main__":
    main()
