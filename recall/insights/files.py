"""Files that recall and the user both write. recall's part of a Markdown file is a marked block."""

import os
import re
from collections.abc import Callable

from recall import atomic
from recall.caller import Caller

FORMAT = 1
INDEX, FULL_LIST = "index.md", "all.md"

_OPENING = "<!-- recall rewrites this block. Write above or below it. -->"
_CLOSING = "<!-- end of recall's block -->"
_OWN_LINE = re.compile(
    r"$|## (?:Evidence|No longer current)$|<!-- recall-insight "
    r"|- (?:\[.*\]\(.*\.md\)|`.*#\d+`|(?:Seen|Related|Supersede\w+)\b)"
    r"|\[All \d.*\]\(all\.md\)|Nothing yet\.$"
)


def folder(caller: Caller, *names: str) -> str:
    return caller.data_path("insights", *names)


def markdown_names(caller: Caller) -> list[str]:
    """Relative to the folder."""
    return sorted(
        os.path.relpath(os.path.join(parent, name), folder(caller))
        for parent, _, names in os.walk(folder(caller))
        for name in names
        if name.endswith(".md") and os.path.isfile(os.path.join(parent, name))
    )


def read(path: str) -> str:
    """A missing file is empty. Bytes that are not UTF-8 are written back as they were."""
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read()
    except FileNotFoundError:
        return ""


def write(path: str, text: str) -> None:
    """All or nothing, and private. A file that already says this is not touched."""
    if read(path) == text:
        return
    path = os.path.realpath(path)
    for parent in (os.path.dirname(os.path.dirname(path)), os.path.dirname(path)):
        os.makedirs(parent, 0o700, exist_ok=True)  # the mode counts only for the last folder
    atomic.write(path, text.encode(errors="surrogateescape"), 0o600)


def redacted(text: str, redact: Callable[[bytes], bytes]) -> str:
    return redact(text.encode(errors="surrogateescape")).decode(errors="surrogateescape")


def around_block(text: str) -> tuple[str, str]:
    """What stands above and below the block. Lines that the user put into it move below."""
    above, opening, rest = text.partition(_OPENING)
    inside, _, below = rest.partition(_CLOSING)
    if not opening:
        above, closing, below = text.partition(_CLOSING)
        above = re.sub(r"(?m)^<!-- recall-insight .*\n", "", above) if closing else above
    inside = re.sub(r"(?m)^## .*\n\n(?=- \[.*\.md\))", "", inside)  # a project's heading
    strays = "\n".join(line for line in inside.split("\n") if not _OWN_LINE.match(line))
    return above.strip(), f"{strays}\n\n{below.strip()}".strip()


def without_block_remains(text: str) -> str:
    """For a page whose block has lost its marks."""
    if not re.search(r"^(?:## Evidence$|- `.*#\d+` \d|<!-- recall-insight )", text, re.MULTILINE):
        return text
    return "\n".join(line for line in text.split("\n") if not (line and _OWN_LINE.match(line)))


def with_block(above: str, lines: list[str], below: str) -> str:
    block = "\n".join([_OPENING, *lines, _CLOSING])
    return "\n\n".join(filter(None, (above, block, below))) + "\n"
