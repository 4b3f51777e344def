import argparse

from recall import times
from recall.agents import caller
from recall.cli import options, output, rows
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.search.find import MODES, Hit, Results, search
from recall.store import sessions
from recall.store.database import Store
from recall.text import one_line

_MARKS = ("\x1b[1;31m", "\x1b[0m")


def arguments(parser: options.Parser) -> None:
    parser.add_argument(
        "query", nargs="*", help='words; "a phrase", this|that and prefix* work too'
    )
    parser.add_argument("--mode", type=str.lower, choices=MODES, default="hybrid")
    options.add_list_options(parser, limit=10)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    with terminal.current_store() as store:
        results = find(store, args, terminal, every_hit=bool(args.session))
        output.print_list(
            args,
            terminal,
            results.hits,
            hit_row,
            lambda hit: _hit_text(store, terminal, hit),
            has_more=results.has_more,
        )


def find(
    store: Store,
    args: argparse.Namespace,
    terminal: Terminal,
    *,
    every_hit: bool = False,
    conversations_only: bool = False,
) -> Results:
    text = " ".join(args.query)
    if not text.strip():
        raise UsageError("what to search for is missing. Try: recall import cycle")
    filters = options.filters_from(args)
    if (
        not filters.session
    ):  # run by an agent, a search must not just find the question it was asked
        filters = filters._replace(
            live_context=caller.live_context(store, caller.of_command(store))
        )
    results = search(
        store, text, filters._replace(conversations_only=conversations_only), terminal,
        mode=args.mode, limit=args.limit, offset=args.offset, every_hit=every_hit,
    )  # fmt: skip
    if not results.hits and sessions.any_stored(store):
        terminal.notice(
            "nothing found" + (" under these filters" if any(options.filters_from(args)) else "")
        )
    return results


def hit_row(hit: Hit) -> output.Row:
    return {
        "session": hit.session.id,
        "index": hit.event.number,
        "source": hit.session.source,
        "project": hit.session.project,
        "title": hit.session.title,
        "time": times.iso(hit.event.time),
        "type": hit.event.type,
        "snippet": hit.snippet.text,
        "score": hit.score,
        "path": hit.event.path,
        "line": hit.event.line,
        "superseded": bool(hit.event.superseded),
    }


def _hit_text(store: Store, terminal: Terminal, hit: Hit) -> str:
    event = hit.event
    reference = one_line(f"{sessions.short_id(store, hit.session)}#{event.number}", 300)
    what = " ".join(filter(None, (event.type, event.tool, "(superseded)" * event.superseded)))
    return (
        f"{rows.headline(terminal, hit.session, event.time, hit.session.source)}\n"
        f"  {terminal.paint(reference, 'yellow')}  {one_line(what, 100)}\n"
        f"  {hit.snippet.marked(*_MARKS) if terminal.has_colour else hit.snippet.marked()}\n"
    )
