import argparse
import re

from recall.cli import options, output, recovered
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.recovery import files, lines
from recall.text import plural


def arguments(parser: options.Parser) -> None:
    parser.add_argument("path", metavar="PATH[:A-B]", help="a file, or its lines A to B")
    recovered.add_time(parser)
    options.add_list_options(parser, limit=None)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = recovered.filters_from(args)
    typed, first, last = _parse(args.path)
    with terminal.current_store() as store:
        found = files.content_at(store, typed, filters.until, filters)
        total = len(lines.split(found.text or ""))
        first, last = first + args.offset, min(last or total, total)
        stop = last if args.limit is None else min(last, first + args.limit - 1)
        content = None if found.text is None else found.excerpt(first, stop)
        rest = None
        if stop < last:
            rest = output.command_with(args, "--offset", str(args.offset + args.limit))
        if args.format != "table":
            row = recovered.row(found, content) | {"first_line": first, "total_lines": total}
            output.print_rows(args.format, [row], row, rest)
            return
        recovered.require_content(found)
        recovered.print_content(content or "")
        if first > max(total, 1):
            terminal.notice(f"only {plural(total, 'line')} of it are known")
        if found.certainty != "exact":
            recovered.report(terminal, found)
        if rest:
            terminal.notice(f"there is more: {rest}")


def _parse(typed: str) -> tuple[str, int, int | None]:
    match = re.fullmatch(r"(.+?):([0-9]{0,12})([-:]?)([0-9]{0,12})", typed, re.DOTALL)
    if not match or not (match[2] or match[4]):
        return typed, 1, None
    first = int(match[2] or 1)
    last = int(match[4]) if match[4] else None if match[3] else first
    if first < 1 or (last is not None and last < first):
        raise UsageError(f"{typed} names no lines. They count from 1, as in {match[1]}:50-120.")
    return match[1], first, last
