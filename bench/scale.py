"""Make a home several times the size of another: python bench/scale.py HOME NEW_HOME [TIMES]

The first copy is the original. In the others every id, the project names and one long word in
twelve are changed, so that no tool can merge the copies.
"""

import re
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from common import AGENT_FOLDERS

_ID = re.compile(rb"-[0-9a-f]{12}\b|\b(?:toolu|call|msg|rs)_\w{12}|agent-[0-9a-f]{7}|/dev\d+")
# Between spaces, so that JSON keys and tags keep their meaning.
_WORD = re.compile(rb" [a-z]{5,}(?= )")
_VENDOR_WORDS = {
    b" instructions",
    b" interrupted",
    b" session",
    b" being",
    b" continued",
    b" exited",
}


@cache
def _other_id(old: bytes, copy: int) -> bytes:
    if old.startswith(b"/dev"):
        return b"%s%d" % (old, copy)
    return old[:-6] + b"%06x" % (zlib.crc32(old + bytes([copy])) & 0xFFFFFF)


@cache
def _other_word(word: bytes, copy: int) -> bytes:
    if zlib.crc32(word * 2 + bytes([copy]) * 3) % 12 or word in _VENDOR_WORDS:
        return word
    return word[:3] + bytes([ord("a") + copy % 26]) + word[3:]


def _vary(data: bytes, copy: int) -> bytes:
    data = _ID.sub(lambda match: _other_id(match[0], copy), data)
    return _WORD.sub(lambda match: _other_word(match[0], copy), data)


def _write_copy(home: Path, target: Path, copy: int) -> None:
    for folder in AGENT_FOLDERS:
        for path in (home / folder).rglob("*.jsonl"):
            name, data = str(path.relative_to(home)).encode(), path.read_bytes()
            if copy:
                name, data = _vary(name, copy), _vary(data, copy)
            destination = target / name.decode()
            destination.parent.mkdir(parents=True, exist_ok=True)
            destination.write_bytes(data)


def scale(home: Path, target: Path, times: int = 10) -> None:
    with ProcessPoolExecutor() as pool:
        list(pool.map(_write_copy, [home] * times, [target] * times, range(times)))


if __name__ == "__main__":
    scale(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
