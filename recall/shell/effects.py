"""Judging from its text whether a shell command may have changed a file."""

import os
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from recall.paths import is_within, lineage
from recall.shell import programs
from recall.shell.parsing import SimpleCommand, parse
from recall.shell.programs import MERGES, NAMES, TIDIES

_DEEPEST_NESTING = 3
_PASSING_ON = ("", "for", "export", "echo", "printf", "ls", "find", "grep", "rg")


def effect(command: str, path: str, folder: str | None, depth: int = 0) -> str | None:
    """How the command, run in this folder, may have changed the file; None if it did not."""
    name = os.path.basename(path)
    if name not in command and _only_reads(command):
        return None
    # A name that one program prints may reach another through a pipe or a variable.
    is_passed_on, is_looped_over, mild = False, False, None
    for simple in _without_passing_stash(parse(command)):
        target = _Target(path, folder)
        if any(map(target.is_named_by, simple.outputs)):
            return NAMES
        if is_looped_over and any(re.fullmatch(r"\$\{?\w+\}?", word) for word in simple.outputs):
            return NAMES
        program, arguments = programs.invoked(simple.words)
        if program in ("cd", "pushd") and arguments:
            folder = target.folder_after(arguments[-1])
        elif program in programs.SHELLS and (
            scripts := programs.shown_code(program, arguments, simple.inputs)
        ):
            if depth == _DEEPEST_NESTING:
                return programs.RUNS
            for script in scripts:
                if found := effect(script, path, folder, depth + 1):
                    return found
        elif found := _effect_of(program, arguments, simple, target, is_passed_on):
            if found not in (TIDIES, MERGES):
                return found
            # Either may turn out to have done nothing; both together count as a rewrite.
            mild = found if mild in (None, found) else programs.REWRITES
        is_looped_over |= program == "for" and any(map(target.is_named_by, arguments))
        if name in command and program in _PASSING_ON:
            is_passed_on |= any(target.is_named_by(w.rpartition("=")[2]) for w in simple.words)
    return mild


@lru_cache(maxsize=4096)
def _only_reads(command: str) -> bool:
    """Whatever the file, so that most commands are judged once."""
    return all(
        programs.only_reads(programs.invoked(simple.words)[0])
        and not any("$" in word or "*" in word for word in simple.outputs)
        for simple in parse(command)
    )


def _without_passing_stash(simples: list[SimpleCommand]) -> list[SimpleCommand]:
    """`git stash; …; git stash pop` leaves the files as they were."""
    stashes = [simple for simple in simples if simple.words[:2] == ["git", "stash"]]
    if [stash.words[2:3] == ["pop"] for stash in stashes] == [False, True]:
        return [simple for simple in simples if simple not in stashes]
    return simples


def _effect_of(
    program: str, arguments: list[str], simple: SimpleCommand, target: "_Target", is_passed_on: bool
) -> str | None:
    if program == "git" and arguments[:1] == ["-C"] and len(arguments) > 2:
        target, arguments = _Target(target.path, target.folder_after(arguments[1])), arguments[2:]
    reach = programs.reach(program, arguments, simple.inputs, target.path)
    if reach is None:
        return None
    operands = [word for word in reach.operands if word and not word.startswith("-")]
    if any(target.is_mentioned_in(text) for text in [*reach.operands, *simple.inputs]):
        return NAMES
    is_indirect = "xargs" in simple.words or any("$" in word for word in operands)
    if is_passed_on and is_indirect:
        return NAMES
    if not reach.rewrites:
        return None
    is_everything = reach.spreads or (reach.rewrites_unnamed and is_indirect)
    if any(map(target.is_covered_by, operands)) or (is_everything and target.is_below_folder):
        return reach.effect
    return None


class _Target:
    """A file, as a command that runs in some folder could name it."""

    def __init__(self, path: str, folder: str | None) -> None:
        self.path = path
        self._folder = folder
        self.is_below_folder = folder is None or is_within(path, folder)

    def folder_after(self, word: str) -> str | None:
        if word.startswith("/"):
            return os.path.normpath(word)
        if word.startswith("~/"):
            head, inside, _ = self.path.partition(f"{os.path.normpath(word[1:])}/")
            return os.path.normpath(head + inside if inside else word[1:])
        if self._folder is None or word.startswith(("~", "$", "-")):
            return None
        return os.path.normpath(os.path.join(self._folder, word))

    def is_named_by(self, word: str) -> bool:
        return self._matches(word, [self.path])

    def is_covered_by(self, word: str) -> bool:
        """Whether the word names the file or a folder above it."""
        word = word.removesuffix("...")
        if os.path.normpath(word) == ".":
            return self.is_below_folder
        return self._matches(word, [path for path in lineage(self.path) if path != "/"])

    def is_mentioned_in(self, text: str) -> bool:
        if os.path.basename(self.path) not in text:
            return False
        pieces = re.split(r"""[\s'"`(),;=:<>\[\]]+""", text)
        return self.path in text or any(map(self.is_named_by, [text, *pieces]))

    def _matches(self, word: str, paths: list[str]) -> bool:
        is_glob = "*" in word or "?" in word
        if not is_glob and word.rstrip("/.").rpartition("/")[2] not in self.path:
            return False
        is_unrooted = word.startswith(("~", "$"))
        word = os.path.normpath(re.sub(r"^(?:~|\$\{?\w*\}?)/", "", word))
        patterns = [os.path.normpath(os.path.join(self._folder or "/", word))]
        # An agent's shell may stay in a subfolder from an earlier command.
        if not word.startswith("/") and (is_unrooted or self.is_below_folder):
            patterns.append("*/" + re.sub(r"^(?:\.\./)+", "", word))
            if self._folder and not is_unrooted:
                paths = [path for path in paths if is_within(path, self._folder)]
                if not word.startswith("."):  # `app` in ~/app is not that folder itself
                    paths = [path for path in paths if path != self._folder]
        # Brackets are a set of characters to the shell, and part of the name in `[id].tsx`.
        patterns = [pattern.replace("**/", "*") for pattern in patterns]
        return any(
            fnmatchcase(path, pattern.replace("[", "[[]"))
            or (is_glob and fnmatchcase(path, pattern))
            for path in paths
            for pattern in patterns
            if is_glob or path.endswith(pattern.lstrip("*"))
        )
