"""Printing: sessions as lines, and lists in each of the formats with the command for the rest."""

import argparse
import shlex
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from recall import times
from recall.cli.terminal import Terminal
from recall.privacy.own_output import LEGEND, inert
from recall.results import Event, InSession, Page, Result, Session, Version
from recall.text import escape_controls, one_line, sanitise
from recall.times import datetime

Item = TypeVar("Item")
Row = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t")

_TITLE_WIDTH = 80


def print_list(
    args: argparse.Namespace,
    terminal: Terminal,
    items: Sequence[Item],
    fields: str,
    as_text: Callable[[Item], str],
    *,
    as_row: Callable[[Item], Row] | None = None,
    is_reversed: bool = False,
    beside: Row | None = None,
) -> None:
    """One page of a list. `as_text` must sanitise what it shows; `beside` is added to JSON."""
    shown = items[::-1] if is_reversed else items
    if args.format == "table":
        text = "".join(f"{as_text(item)}\n" for item in shown)
        if items and isinstance(items[0], Event | Session | Version) and not sys.stdout.isatty():
            print_inert(terminal, text)
        else:
            sys.stdout.write(text)
    elif args.format == "csv" and not items:
        print(*fields.split(), sep=",", end=fields and "\n")
    else:
        rows = [as_row(item) if as_row else row_of(item, fields) for item in shown]
        print_rows(args.format, rows, beside, _next_command(args, items))
    note_the_rest(args, terminal, items)


def print_inert(terminal: Terminal, text: str) -> None:
    """For history that may be on its way into an agent's prompt."""
    sys.stdout.write(shown := inert(text))
    if shown != text:
        terminal.notice(f"{LEGEND} --json has the exact text")


def note_the_rest(args: argparse.Namespace, terminal: Terminal, items: Sequence[object]) -> None:
    if args.format != "json" and (next_command := _next_command(args, items)):
        terminal.notice(f"there is more: {next_command}")


def _next_command(args: argparse.Namespace, items: Sequence[object]) -> str | None:
    if isinstance(items, Page) and items.has_more:
        return command_with(args, "--offset", str(args.offset + len(items)))
    return None


def row_of(item: Any, fields: str = "") -> Row:
    """As plain data. A session inside it stands as its id."""
    return {name: _plain(getattr(item, name)) for name in (fields or item.FIELDS).split()}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, Result):
        return value.id if isinstance(value, Session) else row_of(value)
    return times.iso(value) if isinstance(value, datetime) else value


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


def print_record(output_format: str, row: Row) -> None:
    """A result that is no list."""
    if output_format == "csv":
        _print_csv([row])
    else:
        print_json(row)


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
    return shlex.join(["recall", name, *kept, flag, value, *words[cut:]])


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


def session_line(terminal: Terminal, session: Session) -> str:
    return headline(terminal, session, session.ended, reference_text(terminal, session.short_id))


def event_line(terminal: Terminal, place: InSession) -> str:
    return headline(terminal, place.session, place.time, reference_text(terminal, place.reference))


def reference_text(terminal: Terminal, reference: str) -> str:
    return terminal.paint(one_line(reference, 300), "yellow")


def headline(terminal: Terminal, session: Session, time: datetime, label: str) -> str:
    note = ", ".join(filter(None, (session.relation, "source gone" if session.source_gone else "")))
    parts = (
        terminal.paint(times.short(time), "dim"),
        label,
        terminal.paint(terminal.path(session.project, 200), "cyan"),
        terminal.paint(one_line(session.title, _TITLE_WIDTH), "bold"),
        terminal.paint(note and f"({note})", "dim"),
    )
    return "  ".join(filter(None, parts))
