"""From the words on the command line to a command and its arguments."""

import argparse
import gc
import os
import sys

from recall.caller import Caller
from recall.cli.commands import ALIASES, COMMANDS, load
from recall.cli.options import VALUE_OPTIONS, Parser
from recall.cli.terminal import Terminal
from recall.errors import RecallError, UsageError

# With one word after them, these may have been meant as a query: `recall file upload`.
_ALSO_WORDS = ("show", "resume", "related", "file", "reconstruct", "setup")


def dispatch(caller: Caller, words: list[str]) -> int:
    if not words and sys.stdin.isatty() and sys.stdout.isatty():
        words = ["browse"]
    if words[:1] == ["help"] and len(words) == 2 and ALIASES.get(words[1], words[1]) in COMMANDS:
        words = [words[1], "--help"]
    if words in ([], ["-h"], ["--help"], ["help"]):
        print(overview())
        return 0

    with Terminal(caller) as terminal:
        name, rest = _choose(_join_values(words), terminal)
        run, parser = load(name)
        args = _parse(parser, rest)
        args.command_line = [name, *rest]
        from recall.api.reading import Recall  # `--help` does without

        gc.freeze()
        gc.set_threshold(50_000)  # recall makes many tuples and few cycles
        gc.enable()
        try:
            with Recall(caller=caller, observer=terminal, refresh="once") as history:
                status = run(history, args, terminal)
                sys.stdout.flush()  # before the background process gets its turn
            return status or 0
        except RecallError as error:
            if name not in _ALSO_WORDS or len(rest) != 1 or not rest[0].isalpha():
                raise
            error.args = (f"{error}\nTo search for these words: recall search {name} {rest[0]}",)
            raise


def overview() -> str:
    lines = [
        "recall: search everything you worked out with AI coding agents",
        "",
        "  recall how did we fix the import cycle",
    ]
    group = None
    for name, command in COMMANDS.items():
        if command.group != group:
            group = command.group
            lines += ["", group]
        lines.append(f"  {name:<14}{command.summary}")
    return "\n".join([*lines, "", "`recall COMMAND --help` lists a command's options."])


def _join_values(words: list[str]) -> list[str]:
    """`--range -50:` as `--range=-50:`, so that a value is taken for neither flag nor command."""
    joined: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            return [*joined, word, *remaining]
        value = next(remaining, None) if word in VALUE_OPTIONS else None
        joined.append(word if value is None else f"{word}={value}")
    return joined


def _choose(words: list[str], terminal: Terminal) -> tuple[str, list[str]]:
    """The command that the first plain word names, if it takes the other words; else search."""
    at = next((i for i, word in enumerate(words) if word == "--" or word[:1] != "-"), None)
    name = None if at is None else ALIASES.get(words[at], words[at])
    if at is None or name not in COMMANDS:
        return "search", words
    rest = words[:at] + words[at + 1 :]
    if name == "search" or load(name)[1].takes(rest):
        return name, rest
    if flag := _forgotten_flag(name, rest):
        raise UsageError(
            f"put {flag} before the file's name. To search for these words, start with `search`."
        )
    terminal.notice(f"searching for these words. For the command, see `recall {name} --help`")
    return "search", words


def _forgotten_flag(name: str, rest: list[str]) -> str | None:
    """`recall export backup.db` must not succeed as a search, and leave no backup."""
    if len(rest) != 1 or "=" in rest[0] or not {"/", "."} & set(rest[0]):
        return None
    if name == "import" and os.path.isfile(rest[0]):
        return "--from"
    return "--to" if name == "export" else None


def _parse(parser: Parser, words: list[str]) -> argparse.Namespace:
    # argparse mishandles `--` when options and words are mixed, so what follows it is masked.
    cut = words.index("--") if "--" in words else len(words)
    masked = [*words[:cut], *(f"\0{word}" for word in words[cut + 1 :])]
    args, unknown = parser.parse_known_args(masked)
    plain = [word for word in unknown if not word.startswith("-") or " " in word]
    if len(plain) < len(unknown):
        flag = next(word for word in unknown if word not in plain)
        raise UsageError(
            f"there is no option {flag.partition('=')[0]}. See `{parser.prog} --help`; "
            f"to search for it, put `--` before it."
        )
    if plain:
        args = parser.parse_intermixed_args(masked)
    for name, value in vars(args).items():
        if isinstance(value, str):
            setattr(args, name, _unmask(value))
        elif isinstance(value, list):
            setattr(
                args, name, [_unmask(item) if isinstance(item, str) else item for item in value]
            )
    return args


def _unmask(word: str) -> str:
    return word.removeprefix("\0")
