"""What the built-in rules hit in a home's history, and how fast: `python bench/redaction.py HOME`.

It reads the texts of every JSONL file under HOME. `--show` prints each distinct hit in its
context, secrets included, to be judged by eye.
"""

import json
import re
import sys
import time
from collections import Counter
from pathlib import Path

from common import print_table

from recall.privacy.redaction import Redactor


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def texts_under(home):
    found = set()
    for path in sorted(home.rglob("*.jsonl")):
        for line in path.read_bytes().splitlines():
            try:
                found.update(text for text in strings(json.loads(line)) if " " in text)
            except ValueError:
                continue
    return sorted(text.encode(errors="replace") for text in found)


def main():
    texts = texts_under(Path(sys.argv[1]))
    started = time.process_time()
    redactor = Redactor()
    built = time.process_time()
    redacted = list(map(redactor.redact, texts))
    seconds = time.process_time() - built

    hits = {}
    changed = [(old, new) for old, new in zip(texts, redacted, strict=True) if old != new]
    for old, new in changed:
        for marker in re.finditer(rb"([^\n\]]{0,40})\[REDACTED:([\w-]+)\]", new):
            if marker[0] not in old:
                at = old.find(marker[1]) + len(marker[1])
                hits[marker[2].decode(), old[at : at + 40].split(b"\n")[0]] = marker[1]
    if "--show" in sys.argv:
        for (name, value), before in sorted(hits.items()):
            print(name, before, value)
    size = sum(map(len, texts)) / 1e6
    print(f"{size:.0f} MB in {len(texts):,} distinct texts, of which {len(changed):,} changed")
    print(f"{size / seconds:.0f} MB a CPU-second; {1000 * (built - started):.1f} ms to start")
    print_table(["Rule", "Distinct hits"], Counter(name for name, _ in hits).most_common())


if __name__ == "__main__":
    main()
