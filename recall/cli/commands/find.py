"""`search`, `session`, `sessions` and `related`."""

import argparse
from functools import partial

from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.filters import MODES
from recall.results import Hit, Page, RelatedSession, Session
from recall.text import one_line

_MARKS = ("\x1b[1;31m", "\x1b[0m")


def search_arguments(parser: options.Parser) -> None:
    parser.add_argument(
        "query", nargs="*", help='words; "a phrase", this|that and prefix* work too'
    )
    parser.add_argument("--mode", type=str.lower, choices=MODES, default="hybrid")
    options.add_list_options(parser, limit=10)


def run_search(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    hits = history.search(" ".join(args.query), mode=args.mode, **options.page_from(args))
    _note_if_none(history, args, terminal, hits)
    output.print_list(args, terminal, hits, Hit.FIELDS, partial(_hit_text, terminal))


def _note_if_none(
    history: Recall, args: argparse.Namespace, terminal: Terminal, hits: Page[Hit]
) -> None:
    if not hits and history.has_sessions:
        is_narrowed = any(options.filters_from(args).values())
        terminal.notice("nothing found" + (" under these filters" if is_narrowed else ""))


def _hit_text(terminal: Terminal, hit: Hit) -> str:
    what = " ".join(filter(None, (hit.type, hit.tool, "(superseded)" if hit.superseded else "")))
    return (
        f"{output.headline(terminal, hit.session, hit.time, hit.source)}\n"
        f"  {output.reference_text(terminal, hit.reference)}  {one_line(what, 100)}\n"
        f"  {hit.marked(*_MARKS) if terminal.has_colour else hit.marked()}\n"
    )


def session_arguments(parser: options.Parser) -> None:
    search_arguments(parser)
    parser.add_switch("--all", "also subagents, notes and commits")


def run_session(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    hits = history.search(
        " ".join(args.query), mode=args.mode, conversations_only=not args.all, every_hit=False,
        **options.page_from(args),
    )  # fmt: skip
    _note_if_none(history, args, terminal, hits)
    output.print_list(
        args,
        terminal,
        hits,
        f"{Session.FIELDS} score",
        lambda hit: output.session_line(terminal, hit.session),
        as_row=lambda hit: output.row_of(hit.session) | {"score": hit.score},
    )


def sessions_arguments(parser: options.Parser) -> None:
    parser.add_switch("--all", "also subagents, notes and commits")
    options.add_list_options(parser, limit=20)


def run_sessions(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    found = history.sessions(all=args.all, **options.page_from(args))
    if not found and history.has_sessions:
        terminal.notice("no session fits these options. `recall sessions --all` lists them all")
    output.print_list(args, terminal, found, Session.FIELDS, partial(output.session_line, terminal))


def related_arguments(parser: options.Parser) -> None:
    parser.add_argument("id", metavar="ID", help="a session, or a hit in it")
    options.add_list_options(parser, limit=10)


def run_related(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    from recall.transcripts import rendering  # a search starts faster without it

    def as_text(other: RelatedSession) -> str:
        return f"{output.session_line(terminal, other)}\n  {rendering.shared_files(other)}".rstrip()

    found = history.related(args.id, **options.page_from(args))
    if not found:
        terminal.notice("no other session is related to it")
    output.print_list(args, terminal, found, RelatedSession.FIELDS, as_text)
