"""The suite's proofs at full length: `python bench/durability.py [NAME...]`. Needs the dev tools.

All of them take many minutes, and 2 GB of temporary space.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from common import print_table

PROOFS = {
    "incremental": "2,500 sequences of appends, rewrites, moves and runs",
    "features_together": "600 sequences of patterns, ignore rules, purges, renames and imports",
    "crashes": "200 kills while indexing, purging and upgrading; 64 runs short of disk space",
    "concurrency": "10 times: 8 indexers, 8 hooks and 8 MCP servers at once; strace",
    "mutations": "40 mutations of each sample home",
    "limits": "a 2 GB line, a 64 MB line and a 1 GB session, within 1 GB of memory",
}


def prove(name):
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-rP", "--tb=short", f"tests/test_{name}.py"],
        cwd=Path(__file__).parent.parent,
        env={**os.environ, "LONG_PROOFS": "1"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stdout[-4000:] + done.stderr)
    *lines, verdict = done.stdout.splitlines()
    figures = [line.removeprefix("figure: ") for line in lines if line.startswith("figure: ")]
    outcome = "; ".join([verdict.partition(" in ")[0], *figures])
    return name, PROOFS[name], outcome, round(time.monotonic() - started)


if __name__ == "__main__":
    if set(sys.argv[1:]) - PROOFS.keys():
        sys.exit(f"choose from {', '.join(PROOFS)}")
    # Each row is printed as soon as its proof ends.
    print_table(["Proof", "What", "Outcome", "Seconds"], [])
    for name in sys.argv[1:] or PROOFS:
        print(f"| {' | '.join(map(str, prove(name)))} |", flush=True)
