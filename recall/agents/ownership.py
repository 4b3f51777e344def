"""Telling a command that starts this program from one that starts another named `recall`."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from recall.caller import Caller
from recall.processes import launcher_command

PASSED_VARIABLES = ("RECALL_HOME", "RECALL_MODEL", "RECALL_BACKGROUND", "RECALL_CACHE")

# The single executable, or the script that pip writes. install.sh has the same test.
_SIGNATURE = re.compile(rb"^(?:build=recall-|from recall\.cli\.main )", re.MULTILINE)
_AS_MODULE = ["-P", "-m", "recall"]
_SPELLING = re.compile(r"^(?:On this machine, `recall` is|It was once) `(.*)`\.$", re.MULTILINE)


class Ownership(NamedTuple):
    caller: Caller
    recorded: frozenset[str]  # the programs that set-up has been run as

    def arguments_after(self, words: list[Any], command: str) -> list[Any] | None:
        """What follows `recall COMMAND` in these words; None if they run something else."""
        start = words[: 4 if words[1:4] == _AS_MODULE else 1]
        if not start or words[len(start) : len(start) + 1] != [command]:
            return None
        is_ours = start == launcher_command() or start[1:] or self._is_program(str(start[0]))
        return words[len(start) + 1 :] if is_ours else None

    def is_hook(self, line: str) -> bool:
        """Whether it runs `recall hook` and nothing else."""
        return self.arguments_after(_words(line), "hook") == []

    def _is_program(self, name: str) -> bool:
        """A program is judged by its content, and never run. Only one that is gone, by its name."""
        path = self.caller.find_program(name) or self.caller.expand_home(name)
        if not (os.path.isabs(path) and os.path.isfile(path)):
            return name in self.recorded
        with suppress(OSError), open(path, "rb") as file:
            return bool(_SIGNATURE.search(file.read(2048)))
        return False


def from_skills(caller: Caller, paths: Iterable[str]) -> Ownership:
    """Each installed skill says how recall is spelled, and so outlasts a move of the program."""
    recorded: set[str] = set()
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
            recorded |= programs_in(file.read())
    return Ownership(caller, frozenset(recorded))


def programs_in(skill: str) -> set[str]:
    return {word for line in _SPELLING.findall(skill) for word in _words(line)[:1]}


def _words(line: str) -> list[str]:
    """Of a shell command, without the variables that set-up puts before it."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    while words and words[0].partition("=")[0] in PASSED_VARIABLES:
        del words[0]
    return words
