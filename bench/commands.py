"""Times searching and reading at their worst: python bench/commands.py HOME

HOME must be a scratch copy or a folder of links: it is indexed, vectors included, and gets a 50 MB
session of its own for the time of the run.
"""

import json
import shutil
import sys
import uuid
from pathlib import Path

from accuracy import background
from common import bare_python_ms, median_ms, print_table, recall, results

RUNS = 7


def turn(session: str, number: int) -> str:
    """A prompt, a command with 10 KB of output, and a reply."""
    output = "".join(f"case {number}.{line} passed in {line % 97} ms\n" for line in range(330))
    call = {
        "type": "tool_use",
        "id": f"c{number}",
        "name": "Bash",
        "input": {"command": "make test"},
    }
    contents = (
        ("user", "Run the tests again."),
        ("assistant", [call]),
        ("user", [{"type": "tool_result", "tool_use_id": f"c{number}", "content": output}]),
        ("assistant", [{"type": "text", "text": "They all pass."}]),
    )
    record = {"sessionId": session, "cwd": "/huge", "version": "2.1.358"}
    return "".join(
        json.dumps(
            {**record, "type": role, "uuid": str(uuid.uuid4()), "message": {"content": content}}
        )
        + "\n"
        for role, content in contents
    )


def command_lines(home: Path, huge: str) -> list[list[str]]:
    sessions = results(home, "sessions", "-n", 200)
    project = sessions[-1]["project"]
    lines = (
        "error", "the file", "run the test and fix the error in this file", "exhaustd connektion",
        "src/index.ts", "con*", "test --type assistant", "test --tool Bash",
        "test --since 2026-03-01",
        "test --source codex", f"test --session {huge}", "session test", "sessions",
        "sessions --since 2026-03-01 --type user", f"show {huge}", f"show {huge} --range -50:",
        f"last --session {huge}", f"related {huge}", f"related {sessions[-1]['id']}", "status",
    )  # fmt: skip
    return [*map(str.split, lines), ["test", "--repo", project]]


def main(home: Path) -> None:
    folder, session = home / "huge-claude", "00000000-0000-4000-8000-00000000huge"
    transcript = folder / f"projects/huge/{session}.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    transcript.write_text("".join(turn(session, number) for number in range(4500)))
    recall(home, "index", "--wait", CLAUDE_CONFIG_DIR=str(folder))
    rows = []
    with background(home) as variables:
        for words in command_lines(home, session):
            runs = [recall(home, *words, **variables) for _ in range(RUNS)]
            rows.append(
                (f"`{' '.join(words).replace(session, 'HUGE')}`", f"{median_ms(runs):.0f} ms")
            )
    appended = []
    for number in range(RUNS):
        with transcript.open("a") as file:
            file.write(turn(session, 10_000 + number))
        appended.append(recall(home, "--mode", "keyword", "import", "cycle"))
    rows.append(("A search just after a turn is added to HUGE", f"{median_ms(appended):.0f} ms"))
    shutil.rmtree(folder)
    print_table(
        ("Command", "Median"), [*rows, ("`python -c pass`", f"{bare_python_ms(home):.0f} ms")]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
