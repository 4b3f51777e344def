"""Splitting a shell command into the programs that it runs."""

import re
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<heredoc><<-?[ \t]*\\?['"]?(?P<mark>\w+)['"]?)
    |(?P<redirect>[0-9&]?>[>|]?(?!&))
    |[0-9]?>&[0-9-]* | \\\n | (?<!\S)\#[^\n]* | \$\(\([^()]*\)\)
    |(?P<end>[;&|\n()`]|[$<]\()
    |(?P<word>(?:[^\s;&|()<>`'"\\$]|\$(?!\()|\\.|'[^']*+'
        |"(?:\$\(cat\ <<'?(?P<inner>\w+)'?\n.*?(?:\n(?P=inner)\n|\Z)|[^"\\]|\\.)*+")++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPED = re.compile(r"""\\(["\\$`])""")
SUBSTITUTED = "$_"  # what a substitution gives is as unknown as a variable
_LONGEST_EXPANDED = 500
_BRACES = re.compile(r"(?<!\$)\{([\w./-]*(?:,[\w./-]*)+)\}")


class SimpleCommand(NamedTuple):
    """One program with its arguments."""

    words: list[str]
    outputs: list[str]  # where it is redirected to
    inputs: list[str]  # its here-documents


@lru_cache(maxsize=4096)
def parse(command: str) -> list[SimpleCommand]:
    found = [SimpleCommand([], [], [])]
    waiting: list[tuple[str, SimpleCommand]] = []
    # For each open bracket: the command that goes on after it, if it is a substitution.
    outer: list[tuple[str, SimpleCommand | None]] = []
    current, position, is_redirected = found[0], 0, False
    joined: list[str] = []  # the list whose last word would go on at `word_end`
    word_end = -1
    while token := _TOKEN.search(command, position):
        position, end = token.end(), token["end"]
        is_closing = bool(outer) and end == outer[-1][0]
        is_opening = end in ("$(", "<(", "`") and not is_closing
        if token["word"] or is_opening:
            words = [SUBSTITUTED] if is_opening else _words(token["word"])
            if token.start() == word_end:
                joined[-1] += words.pop(0)
            else:
                joined = current.outputs if is_redirected else current.words
            joined.extend(words)
            is_redirected, word_end = False, -1 if is_opening else position
        if token["heredoc"]:
            waiting.append((token["mark"], current))
        elif token["redirect"]:
            is_redirected = True
        elif is_closing and (resumed := outer.pop()[1]):
            current = resumed
            joined = current.words or current.outputs
            word_end = position
        elif end:
            if is_opening or end == "(":
                outer.append(("`" if end == "`" else ")", current if is_opening else None))
            while end == "\n" and waiting:
                mark, reader = waiting.pop(0)
                close = re.compile(rf"^\s?\t*{mark}$|\Z", re.MULTILINE).search(command, position)
                assert close
                reader.inputs.append(command[position : close.start()])
                position = close.end()
            found.append(current := SimpleCommand([], [], []))
    return [simple for simple in found if simple.words or simple.outputs]


def _unquoted(part: re.Match[str]) -> str:
    return part[part.lastindex or 0] if part[2] is None else _ESCAPED.sub(r"\1", part[2])


def _words(typed: str) -> list[str]:
    """Without its quotes; `a/{b,c}` is two words."""
    word = _QUOTED.sub(_unquoted, typed)
    if word == typed and len(word) < _LONGEST_EXPANDED and (braces := _BRACES.search(word)):
        return [word[: braces.start()] + one + word[braces.end() :] for one in braces[1].split(",")]
    return [word]
