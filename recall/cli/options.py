"""The options that commands share."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import NoReturn, cast

from recall.errors import UsageError
from recall.filters import FilterOptions, ListOptions

FORMATS = ("table", "json", "jsonl", "csv")

# recall has no translations, and looking for argparse's costs each command 2 ms.
vars(argparse)["_"] = lambda message: message
_LARGEST_NUMBER = 10**9

_FILTERS = (
    (("--repo", "--project"), "repo", "PROJECT", "a path, name or glob; worktrees count"),
    (("--source",), "source", "NAME", "such as claude or codex"),
    (("--session",), "session", "ID", "an id, a prefix or a glob"),
    (("--kind", "-k"), "kind", "KIND", "session, memory, note, commit or insight"),
    (("--type", "--role"), "type", "TYPE", "such as user, assistant or tool_result"),
    (("--tool",), "tool", "GLOB", "calls and results of this tool"),
    (("--since",), "since", "TIME", "such as 24h, 7d, yesterday or 2026-01-11"),
    (("--until",), "until", "TIME", "a day is included"),
    (("--date",), "date", "DAY", "one day"),
)
_LIMIT_FLAGS = ("--limit", "-n", "--results")

# Those that may stand before the command, or whose value may start with a dash.
VALUE_OPTIONS = {
    *(flag for flags, *_ in _FILTERS for flag in flags),
    *_LIMIT_FLAGS,
    *("--offset", "--format", "--mode", "--range"),
}


class Parser(argparse.ArgumentParser):
    # For a command that takes any number of words: whether these, without an option, are for it.
    accepts: Callable[[list[str]], bool] | None = None

    def __init__(self, prog: str, description: str) -> None:
        # With a width of its own, argparse does not import shutil to ask the terminal's.
        formatter = partial(argparse.HelpFormatter, width=100, max_help_position=36)
        super().__init__(
            prog, description=description, formatter_class=formatter, allow_abbrev=False
        )

    def add_switch(self, flags: str, help: str) -> None:
        self.add_argument(*flags.split(), action="store_true", help=help)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message.replace(chr(0), '')}. See `{self.prog} --help`.")

    def takes(self, words: list[str]) -> bool:
        """Whether the command has a place for each plain word among these."""
        plain: list[str] = []
        remaining = iter(words)
        for word in remaining:
            action = self._option_string_actions.get(word)
            if word == "--":
                plain += remaining
            elif action and action.nargs is None:
                next(remaining, None)
            elif not word.startswith("-"):
                plain.append(word)
        if self.accepts and plain == words:
            return self.accepts(plain)
        for action in self._get_positional_actions():
            count = len(plain) if action.nargs in ("*", "+") else 1
            if action.choices and not set(plain[:count]) <= set(action.choices):
                return False
            del plain[:count]
        return not plain


def count(typed: str) -> int:
    """An argument type: a whole number from 0 up."""
    if not (typed.isascii() and typed.isdigit() and len(typed) < 19):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a whole number from 0 up")
    return min(int(typed), _LARGEST_NUMBER)


def positive(typed: str) -> int:
    """An argument type: a whole number from 1 up."""
    if not count(typed):
        raise argparse.ArgumentTypeError("it must be at least 1")
    return count(typed)


def add_filters(parser: Parser) -> None:
    group = parser.add_argument_group("filters")
    for flags, name, placeholder, explanation in _FILTERS:
        group.add_argument(*flags, dest=name, metavar=placeholder, help=explanation)
    group.add_argument("--cwd", action="store_true", help="the current project")


def add_paging(parser: Parser, limit: int | None) -> None:
    parser.add_argument(*_LIMIT_FLAGS, type=positive, default=limit, metavar="N", help="at most N")
    parser.add_argument("--offset", type=count, default=0, metavar="N", help="skip the first N")


def add_format(parser: Parser) -> None:
    parser.add_argument("--format", type=str.lower, choices=FORMATS, default="table")
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="short for --format json"
    )


def add_list_options(parser: Parser, limit: int | None) -> None:
    add_paging(parser, limit)
    add_format(parser)
    add_filters(parser)


def filters_from(args: argparse.Namespace) -> FilterOptions:
    return cast(
        FilterOptions, {name: getattr(args, name) for name in FilterOptions.__annotations__}
    )


def page_from(args: argparse.Namespace) -> ListOptions:
    return ListOptions(**filters_from(args), limit=args.limit, offset=args.offset)
