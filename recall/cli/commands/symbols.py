import argparse

from recall import times
from recall.activity import symbols
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.paths import abbreviate
from recall.store import sessions
from recall.text import one_line

_LONGEST_GLOB = 200


def arguments(parser: options.Parser) -> None:
    parser.add_argument(
        "--search", default="*", metavar="GLOB", help="such as 'handle*', in any letter case"
    )
    options.add_list_options(parser, limit=30)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters, glob = options.filters_from(args), args.search.strip() or "*"
    if len(glob) > _LONGEST_GLOB:
        raise UsageError(f"--search takes at most {_LONGEST_GLOB} characters.")
    with terminal.current_store() as store:
        found = symbols.find(store, filters, glob, args.limit + 1, args.offset)
        width = min(40, max((len(symbol.name) for symbol in found), default=0))

        def as_text(symbol: symbols.Symbol) -> str:
            place = abbreviate(symbol.path) + (f":{symbol.line}" if symbol.line else "")
            name = f"{sessions.short_id(store, symbol.session)}#{symbol.number}"
            parts = (
                terminal.paint(one_line(symbol.name, 200).ljust(width), "bold"),
                f"{symbol.kind:<8}",
                terminal.paint(one_line(place, 300), "cyan"),
                terminal.paint(one_line(name, 300), "yellow"),
                terminal.paint(times.short(symbol.time), "dim"),
            )
            return "  ".join(parts)

        has_more = len(found) > args.limit
        output.print_list(args, terminal, found[: args.limit], _row, as_text, has_more=has_more)
        if not found and "*" not in glob:
            wider = output.shell_line(["recall", "symbols", "--search", f"*{glob}*"])
            terminal.notice(f"nothing has exactly that name. For names that hold it: {wider}")


def _row(symbol: symbols.Symbol) -> output.Row:
    return {
        "name": symbol.name,
        "kind": symbol.kind,
        "path": symbol.path,
        "line": symbol.line,
        "session": symbol.session.id,
        "index": symbol.number,
        "source": symbol.session.source,
        "project": symbol.session.project,
        "time": times.iso(symbol.time),
    }
