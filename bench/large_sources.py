"""Searching beside a 2 GB Cursor database, a 5,000-note vault and a 20,000-file OpenCode tree.

python bench/large_sources.py [GIGABYTES]
"""

import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from common import Run, bare_python_ms, median_ms, print_table, recall, scratch_home

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.agent_databases import CursorDatabase, OpenCodeTree

CHATS_PER_GIGABYTE = 500
BUBBLES = 40
# Most of a real bubble is context that was attached to it, and most of the file is checkpoints.
ATTACHED_BYTES = 20_000
CHECKPOINT_BYTES = 1_200_000
REPEATS = 7

chance = random.Random(1)
WORDS = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(5000)]


def prose(words: int = 40) -> str:
    return " ".join(chance.choices(WORDS, k=words))


def build_cursor(home: Path, chats: int) -> CursorDatabase:
    cursor = CursorDatabase(home)
    cursor.db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
    for chat in range(chats):
        texts = [prose() for _ in range(BUBBLES)]
        cursor.say(f"chat{chat}", *texts, attachedCodeChunks="x" * ATTACHED_BYTES)
        row = (f"checkpointId:chat{chat}:0", CHECKPOINT_BYTES)
        cursor.db.execute("INSERT INTO cursorDiskKV VALUES (?, zeroblob(?))", row)
    cursor.db.execute("PRAGMA journal_mode = WAL")
    return cursor


def build_vault(home: Path) -> Path:
    for number in range(5000):
        note = home / f"vault/topic{number % 100}/note{number}.md"
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"---\ntags: [a]\n---\n# {prose(3)}\n{prose()}\n## {prose(2)}\n{prose()}\n")
    settings = home / ".config/obsidian/obsidian.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"vaults": {"a": {"path": str(home / "vault")}}}))
    return note


def build_tree(home: Path) -> OpenCodeTree:
    tree = OpenCodeTree(home)
    for session in range(200):
        tree.start(f"ses_{session}")
        for message in range(25):
            role = "assistant" if message % 2 else "user"
            tree.say(f"ses_{session}", role, prose(), prose(), prose())
    return tree


def search(home: Path, word: str) -> Run:
    run = recall(home, "search", "--mode", "keyword", "--json", f'"{word}"')
    assert json.loads(run.output)["results"], f"{word} was not found"
    return run


def after(home: Path, change: Callable[[str], object]) -> list[Run]:
    runs = []
    for _ in range(REPEATS):
        change(word := f"news{chance.getrandbits(40)}")
        runs.append(search(home, word))
    return runs


def main() -> None:
    chats = int(float(sys.argv[1] if sys.argv[1:] else 2) * CHATS_PER_GIGABYTE)
    with scratch_home() as home:
        cursor, note, tree = build_cursor(home, chats), build_vault(home), build_tree(home)
        latest, quiet_word = f"chat{chats - 1}", WORDS[0]
        timed = {"first index": [recall(home, "plugin", "install", "obsidian")]}
        time.sleep(0.1)
        search(home, quiet_word)
        timed["search, nothing new"] = [search(home, quiet_word) for _ in range(3 * REPEATS)]
        changes: dict[str, Callable[[str], object]] = {
            "new Cursor message": lambda word: cursor.say(latest, word),
            "new OpenCode message": lambda word: tree.say("ses_199", "user", word),
            "edited note": lambda word: note.write_text(f"{note.read_text()}\n# {word}\nMore."),
        }
        timed["search, Cursor wrote to no chat"] = [
            cursor.put("other", prose()) or search(home, quiet_word) for _ in range(REPEATS)
        ]
        timed |= {f"search, {name}": after(home, change) for name, change in changes.items()}
        timed["thorough check"] = [recall(home, "index")]
        print(f"Cursor database: {cursor.path.stat().st_size / 1e9:.1f} GB")
        print(f"python -c pass: {bare_python_ms(home):.0f} ms")
        print_table(
            ("", "median ms", "CPU ms"),
            [
                (
                    name,
                    round(median_ms(runs)),
                    round(1000 * statistics.median(run.cpu_seconds for run in runs)),
                )
                for name, runs in timed.items()
            ],
        )


if __name__ == "__main__":
    main()
