"""recall's own share of synthesis, with a model that answers at once.

    python bench/synthesis.py HOME

HOME holds agents' history, which is only read.
"""

import json
import sys
from pathlib import Path

from common import bare_python_ms, link_history, median_ms, print_table, recall, scratch_home

# One insight for each session that it is sent.
MODEL = r"""
import json, re, sys
turns = re.findall(r"^=== Session.*\n\n--- (\S+).*\n(.*)", sys.stdin.read(), re.M)
made = [dict(kind="problem", title=f"{n} {t}", text=t, evidence=[n]) for n, t in turns]
print(json.dumps({"insights": made[:100]}))
"""


def rows(home):
    def timed(*words):
        run = recall(home, "synthesize", *words)
        return f"{run.seconds:.2f} s ({run.cpu_seconds:.2f} s CPU, {run.peak_bytes >> 20} MB)"

    yield "python -c pass", f"{bare_python_ms(home):.0f} ms"
    event = '{"hook_event_name": "UserPromptSubmit"}'
    yield (
        "the prompt hook",
        f"{median_ms(recall(home, 'hook', stdin=event) for _ in range(19)):.0f} ms",
    )
    yield "--material", timed("--material")
    yield "the first run", timed()
    size = json.loads(recall(home, "synthesize", "--backfill", "--dry-run", "--json").output)
    yield f"--backfill: {size['calls']} calls, {size['tokens']:,} tokens", timed("--backfill", "-y")
    recall(home, "index")
    yield "a run with nothing new", timed()
    folder = home / ".local/share/recall/insights"
    pages = len(list(folder.iterdir())) - 2
    yield f"index.md for {pages:,} insights", f"{(folder / 'index.md').stat().st_size:,} bytes"


def main():
    with scratch_home() as home:
        link_history(Path(sys.argv[1]), home)
        (home / ".recall").mkdir()
        (home / ".recall/synthesis.on").touch()
        command = json.dumps([sys.executable, "-S", "-c", MODEL])
        (home / ".recall/config.toml").write_text(f"[synthesis]\ncommand = {command}\n")
        recall(home, "index")
        print_table(("", "Time"), rows(home))


if __name__ == "__main__":
    main()
