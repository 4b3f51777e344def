"""What the commands that print or save a recovered file share."""

import argparse
import sys

from recall import times
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import RecallError
from recall.filters import Filters
from recall.recovery.files import Recovered
from recall.text import plural, sanitise


def add_time(parser: options.Parser) -> None:
    parser.add_argument("--at", metavar="TIME", help="as it was then; a day means its end")


def filters_from(args: argparse.Namespace) -> Filters:
    """`--at` is another way to say `--until`; the earlier holds."""
    filters = options.filters_from(args)
    if args.at is None:
        return filters
    at = times.parse_span(args.at)[1]
    return filters._replace(until=at if filters.until is None else min(at, filters.until))


def row(recovered: Recovered, content: str | None) -> output.Row:
    return {
        "path": recovered.path,
        "content": content,
        "certainty": recovered.certainty,
        "reasons": recovered.reasons,
        "applied": recovered.applied,
        "failed": recovered.failed,
        "time": recovered.time and times.iso(recovered.time),
    }


def print_row(output_format: str, fields: output.Row) -> None:
    output.print_rows("jsonl" if output_format == "json" else output_format, [fields])


def print_content(content: str) -> None:
    """Byte for byte into a pipe or a file; made safe for a terminal."""
    if sys.stdout.isatty():
        print(sanitise(content).removesuffix("\n"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(content.encode())


def require_content(recovered: Recovered) -> None:
    if recovered.text is None:
        listed = "".join(f"\n  {reason}" for reason in recovered.reasons)
        changes = output.shell_line(["recall", "diffs", "--file", recovered.path])
        raise RecallError(f"cannot rebuild {recovered.path}. For its edits: {changes}{listed}")


def report(terminal: Terminal, recovered: Recovered) -> None:
    listed = "".join(f"\n  {reason}" for reason in recovered.reasons)
    terminal.notice(
        f"{recovered.path} as of {times.short(recovered.time or 0)}: {recovered.certainty}; "
        f"{plural(recovered.applied, 'edit')} applied, {recovered.failed} failed{listed}"
    )
