"""Printing lists in each of the formats, with the command for the rest."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from recall.cli.terminal import Terminal
from recall.text import escape_controls, sanitise

Item = TypeVar("Item")
Row = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t")


def print_list(
    args: argparse.Namespace,
    terminal: Terminal,
    items: Sequence[Item],
    as_row: Callable[[Item], Row],
    as_text: Callable[[Item], str],
    *,
    has_more: bool = False,
    beside: Row | None = None,
) -> None:
    """One page of a list. `as_text` must sanitise what it shows; `beside` is added to JSON."""
    next_command = None
    if has_more:
        next_command = command_with(args, "--offset", str(args.offset + len(items)))
    if args.format == "table":
        sys.stdout.write("".join(f"{as_text(item)}\n" for item in items))
    elif args.format == "csv" and not items:
        from recall.cli.columns import HEADERS

        if header := HEADERS.get(args.command_line[0]):
            print(header)
    else:
        print_rows(args.format, [as_row(item) for item in items], beside, next_command)
    if next_command and args.format != "json":
        terminal.notice(f"there is more: {next_command}")


def print_rows(
    output_format: str, rows: list[Row], beside: Row | None = None, next_command: str | None = None
) -> None:
    if output_format == "json":
        print_json({**(beside or {}), "results": rows, "next_command": next_command})
    elif output_format == "jsonl":
        for row in rows:
            print_json(row)
    else:
        _print_csv(rows)


def command_with(args: argparse.Namespace, flag: str, value: str) -> str:
    """The command as typed, with this option set."""
    name, *words = args.command_line
    cut = words.index("--") if "--" in words else len(words)
    kept = [
        part
        for word in words[:cut]
        if not word.startswith(f"{flag}=")
        for part in (word.split("=", 1) if word.startswith(("-n=", "-k=")) else [word])
    ]
    return shell_line(["recall", name, *kept, flag, value, *words[cut:]])


def shell_line(words: Iterable[str]) -> str:
    import shlex

    return shlex.join(words)


def print_json(value: Any) -> None:
    import json

    print(escape_controls(json.dumps(value, ensure_ascii=False)))


def _print_csv(rows: list[Row]) -> None:
    import csv

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([rows[0].keys()] if rows else [])
    writer.writerows(map(_cell, row.values()) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | dict):
        import json

        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = sanitise(value)
    # A spreadsheet would run such a cell as a formula.
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
