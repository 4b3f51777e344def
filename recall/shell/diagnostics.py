"""Finding what went wrong in a command's output."""

import re
from functools import cache
from typing import NamedTuple

from recall.shell import parsing, programs
from recall.text import one_line, sanitise

_MESSAGE_WIDTH = 200
_SCANNED = 30_000  # characters at each end of the output
_LINE_SCANNED = 400
_HINTS = ("rror", "ERR", "FAIL", "fail", "panic", "Exception", "fatal", "not ok", "✕", "●", "✗")
_REFUSAL = (
    r"(?:Error: )?(?:The user (?:doesn't want to|rejected|denied|has declined|has specified a rule)"
    r"|\[Request interrupted by user|\[Operation Cancelled\]|Permission to use \w+ "
    r"|(?:exec command )?(?:rejected|aborted) by user)"
)
_PLACE = r"[^\s:]+\.\w+:\d+:"

# From the most specific to the least. Each is matched at the start of a line, after its indent.
_SIGNS = (
    ("test", r"(?:FAILED|ERROR) \S+(?:::|\.py)|(?:FAIL|ERROR): \w+ \(|--- FAIL: |\(fail\) "),
    ("test", r"test \S+ \.\.\. FAILED|not ok \d|[✕✗] \S|● .+ › |FAIL +\S+ > |rspec \./"),
    ("build", r"\S+(?:\(\d+,\d+\):|:\d+:\d+ -) error \w|error\[E\d+\]|error TS\d+|Type error: "),
    ("build", rf"{_PLACE}(?:\d+:)? (?:fatal )?error\b|(?:vet: )?\S+\.go:\d+:\d+: (?!.*\)$)"),
    ("lint", rf"{_PLACE}\d+: [A-Z]{{1,4}}\d{{3,4}}\b|\d+:\d+ +error +\S|{_PLACE}\d+ lint/"),
    ("lint", r"\S+\.go:\d+:\d+: .*\)$"),
    ("command", r"(?:E +)?[\w.]*(?:Error|Exception)(?: \[\w+\])?: \S|panic: |thread '.*panicked"),
    ("test", r"FAIL\b|FAILED \(|(?:=+ |Tests?:? +)?[1-9]\d* fail(?:ed|ing)?(?:$|,| in | \|)"),
    ("lint", r"Found [1-9]\d* errors?(?:\.| in )|✖ \d+ problems? \([1-9]"),
    ("build", r"make(?:\[\d+\])?: \*\*\*|BUILD FAIL|error: could not compile|npm (?:ERR!|error) "),
    ("command", r"(?:fatal|error|ERROR): \S"),
)
_KIND_OF_COMMAND = (
    ("lint", r"lint|ruff|flake8|biome|clippy|\bvet\b|shellcheck|rubocop"),
    ("test", r"test|jest|mocha|rspec"),
    ("build", r"build|\btsc\b|typecheck|mypy|pyright|\bmake\b|compile|\bg?cc\b"),
)


class Problem(NamedTuple):
    kind: str  # test, build, lint, or command for any other
    message: str
    is_specific: bool  # the message alone tells it from other failures


def essence(command: str) -> list[str]:
    """The command without what only changes folder or trims the output."""
    invoked = (programs.invoked(simple.words) for simple in parsing.parse(command))
    return [
        " ".join([program, *arguments])
        for program, arguments in invoked
        if not programs.only_shows(program, arguments)
    ]


def was_refused(output: str) -> bool:
    """Whether the person, or a rule of theirs, kept the command from running."""
    return bool(re.match(_REFUSAL, output))


def of_command(command: str, output: str, has_failed: bool) -> Problem | None:
    """Why the command failed; None if it did not. This is the one definition of a failure.

    A pipe into `tail` hides the exit status, so the output is judged too. A command that was
    refused never ran, and so did not fail.
    """
    suspects = _suspect_lines(output)
    if not (suspects or has_failed) or was_refused(output):
        return None
    runs = essence(command)
    # The programs and their subcommands, without the files that they are given.
    doing = " ".join(w for run in runs for w in run.split()[:3] if not re.search(r"[./*]", w))
    usual = next((kind for kind, words in _KIND_OF_COMMAND if re.search(words, doing)), None)
    # What `cat` or `git diff` shows is somebody else's error.
    for rank, (kind, sign) in enumerate(_signs() if suspects and runs else ()):
        counts = has_failed or kind != "command" or "Traceback (most" in output
        if counts and (line := next(filter(sign.match, suspects), None)):
            is_specific = rank < 7 and not line.startswith("Error: Exit")
            kind = usual or kind if kind == "command" else kind
            return Problem(kind, one_line(line.rstrip("━ "), _MESSAGE_WIDTH), is_specific)
    message = reason(suspects[0] if suspects else output)
    # `grep` and `diff` give their answer as an exit status.
    is_search = not message and re.search(r"\b(?:[ef]?grep|rg)\b", command)
    if not has_failed or (not runs and (is_search or output.startswith(("diff ", "--- ")))):
        return None
    return Problem(usual or "command", message or "failed with no output", False)


def reason(output: str, *, is_first: bool = False) -> str:
    """The last line that says something, or the first."""
    some = sanitise(output[:2000] if is_first else output[-2000:])
    lines = re.sub(r"</?\w+_error>", "", some).split("\n")[:: 1 if is_first else -1]
    status = r"(?i)(?:error: )?(?:command )?exit(?:ed with)? code:? \d+\s*$"
    worded = (line for line in lines if re.search(r"\w", line) and not re.match(status, line))
    return one_line(next(worded, ""), _MESSAGE_WIDTH)


def _suspect_lines(output: str) -> list[str]:
    if len(output) > 2 * _SCANNED:
        output = f"{output[:_SCANNED]}\n{output[-_SCANNED:]}"
    hints = [hint for hint in _HINTS if hint in output]
    pattern = "|".join([*hints, r":\d+:\d+:? (?:[A-Z]+\d|lint/)", r"\.go:\d+:\d+: "])
    if not hints and not re.search(pattern, output):
        return []
    lines = filter(re.compile(pattern).search, sanitise(output).split("\n"))
    # Task runners put the package and the task before each line.
    return [
        re.sub(r"^[@\w/.-]+:[a-z][\w:-]*: +", "", line[:_LINE_SCANNED]).strip() for line in lines
    ]


@cache
def _signs() -> list[tuple[str, re.Pattern[str]]]:
    return [(kind, re.compile(pattern)) for kind, pattern in _SIGNS]
