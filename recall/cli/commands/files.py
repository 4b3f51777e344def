"""`file`, `reconstruct`, `diffs` and `file-history`."""

import argparse
import re
import sys

from recall import times
from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.filters import parse_filters
from recall.recovery.files import require_content
from recall.results import Change, RecoveredFile, Version
from recall.text import one_line, plural, sanitise

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def file_arguments(parser: options.Parser) -> None:
    parser.add_argument("path", metavar="PATH[:A-B]", help="a file, or its lines A to B")
    _add_time(parser)
    options.add_list_options(parser, limit=None)


def run_file(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    _apply_time(history, args)
    typed, first, last = _parse_lines(args.path)
    first += args.offset
    stop = last if args.limit is None else min(last or sys.maxsize, first + args.limit - 1)
    found = history.file(typed, first_line=first, last_line=stop, **options.filters_from(args))
    rest = None
    if stop is not None and stop != last and stop < found.total_lines:
        rest = output.command_with(args, "--offset", str(args.offset + args.limit))
    if args.format != "table":
        row = output.row_of(found, f"{found.FIELDS} first_line total_lines")
        output.print_rows(args.format, [row], row, rest)
        return
    _print_content(require_content(found))
    if first > max(found.total_lines, 1):
        terminal.notice(f"only {plural(found.total_lines, 'line')} of it are known")
    if found.certainty != "exact":
        _report(terminal, found)
    if rest:
        terminal.notice(f"there is more: {rest}")


def _parse_lines(typed: str) -> tuple[str, int, int | None]:
    match = re.fullmatch(r"(.+?):([0-9]{0,12})([-:]?)([0-9]{0,12})", typed, re.DOTALL)
    if not match or not (match[2] or match[4]):
        return typed, 1, None
    first = int(match[2] or 1)
    last = int(match[4]) if match[4] else None if match[3] else first
    if first < 1 or (last is not None and last < first):
        raise UsageError(f"{typed} names no lines. They count from 1, as in {match[1]}:50-120.")
    return match[1], first, last


def reconstruct_arguments(parser: options.Parser) -> None:
    parser.add_argument("path", metavar="PATH", help="absolute, relative, or a unique ending")
    _add_time(parser)
    parser.add_argument("--output", "-o", metavar="FILE", help="write it there, with its secrets")
    parser.add_switch("--force", "replace FILE even if that may be a mistake")
    options.add_format(parser)
    options.add_filters(parser)


def run_reconstruct(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    _apply_time(history, args)
    filters, saved = options.filters_from(args), {}
    if args.output == "":
        raise UsageError("--output needs the name of a file.")
    if args.output in _STANDARD_OUTPUT:
        args.output = None
    if args.output:
        found, has_secrets, backup = history.admin.save_file(
            args.path, args.output, force=args.force, **filters
        )
        saved = {"output": args.output, "backup": backup}
        restored = ", with its secrets restored" if has_secrets else ""
        kept = f"; what it held is in {backup}" if backup else ""
        terminal.notice(f"wrote {args.output}{restored}{kept}")
    else:
        found = history.file(args.path, **filters)
    if args.format != "table":
        output.print_rows(
            "jsonl" if args.format == "json" else args.format, [output.row_of(found) | saved]
        )
        return
    if not args.output:
        _print_content(require_content(found))
    _report(terminal, found)


def diffs_arguments(parser: options.Parser) -> None:
    parser.add_argument("--file", metavar="PATH", help="only the changes to this file")
    _add_time(parser)
    options.add_list_options(parser, limit=20)


def run_diffs(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    def as_text(change: Change) -> str:
        old, new, *hunks = sanitise(change.diff).split("\n")
        painted = [terminal.paint(x, _COLOURS[x[0]]) if x[:1] in _COLOURS else x for x in hunks]
        names = terminal.paint(f"{old}\n{new}", "bold")
        return "\n".join([output.event_line(terminal, change), names, *painted])

    _apply_time(history, args)
    found = history.diffs(args.file, **options.page_from(args))
    output.print_list(args, terminal, found, Change.FIELDS, as_text)


def file_history_arguments(parser: options.Parser) -> None:
    parser.add_argument("path", metavar="PATH", help="absolute, relative, or a unique ending")
    _add_time(parser)
    options.add_list_options(parser, limit=30)


def run_file_history(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    def as_text(version: Version) -> str:
        parts = (
            # To the millisecond, so that it can be given to --at.
            terminal.paint(times.iso(version.time)[:23], "dim"),
            terminal.paint(f"{one_line(version.reference, 300):<20}", "yellow"),
            f"{version.action:<7}",
            terminal.paint(f"{f'+{version.added}':>5}", "green"),
            terminal.paint(f"{f'-{version.removed}':<5}", "red"),
            f"{version.certainty:<11}",
            one_line(version.prompt or "", 70),
        )
        return "  ".join(parts).rstrip()

    _apply_time(history, args)
    found = history.file_history(args.path, **options.page_from(args))
    output.print_list(args, terminal, found, Version.FIELDS, as_text)


def _add_time(parser: options.Parser) -> None:
    parser.add_argument("--at", metavar="TIME", help="as it was then; a day means its end")


def _apply_time(history: Recall, args: argparse.Namespace) -> None:
    """`--at` is another way to say `--until`; the earlier holds."""
    if args.at is not None:
        at = times.parse_span(history.caller, args.at)[1]
        filters = parse_filters(history.caller, options.filters_from(args))
        args.until = times.local(history.caller, min(at, filters.until or at))
        if args.date:
            args.date, args.since = None, times.local(history.caller, filters.since or 0)


def _print_content(content: str) -> None:
    """Byte for byte into a pipe or a file; made safe for a terminal."""
    if sys.stdout.isatty():
        print(sanitise(content).removesuffix("\n"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(content.encode())


def _report(terminal: Terminal, recovered: RecoveredFile) -> None:
    listed = "".join(f"\n  {reason}" for reason in recovered.reasons)
    time = recovered.time and times.short(recovered.time)
    terminal.notice(
        f"{recovered.path} as of {time}: {recovered.certainty}; "
        f"{plural(recovered.applied, 'edit')} applied, {recovered.failed} failed{listed}"
    )
