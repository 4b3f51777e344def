"""Splitting a shell command into the programs that it runs."""

import re
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<heredoc><<-?[ \t]*\\?['"]?(?P<mark>\w+)['"]?)
    |(?P<redirect>[0-9&]?>[>|]?(?!&))
    |[0-9]?>&[0-9-]* | \\\n | (?<!\S)\#[^\n]*
    |(?P<end>[;&|\n()`]|\$\()
    |(?P<word>(?:[^\s;&|()<>`'"\\$]|\$(?!\()|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+")++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)"|\\(.)""")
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
    position, is_redirected = 0, False
    while token := _TOKEN.search(command, position):
        position = token.end()
        if token["heredoc"]:
            waiting.append((token["mark"], found[-1]))
        elif token["redirect"]:
            is_redirected = True
        elif token["word"]:
            (found[-1].outputs if is_redirected else found[-1].words).extend(_words(token["word"]))
            is_redirected = False
        elif token["end"]:
            while token["end"] == "\n" and waiting:
                mark, reader = waiting.pop(0)
                close = re.compile(rf"^\s?\t*{mark}$|\Z", re.MULTILINE).search(command, position)
                assert close
                reader.inputs.append(command[position : close.start()])
                position = close.end()
            found.append(SimpleCommand([], [], []))
    return [simple for simple in found if simple.words or simple.outputs]


def _words(typed: str) -> list[str]:
    """Without its quotes; `a/{b,c}` is two words."""
    word = _QUOTED.sub(lambda part: part[part.lastindex or 0], typed)
    if word == typed and len(word) < _LONGEST_EXPANDED and (braces := _BRACES.search(word)):
        return [word[: braces.start()] + one + word[braces.end() :] for one in braces[1].split(",")]
    return [word]
