import argparse

from recall import times
from recall.activity import failures, timeline
from recall.activity.failures import Failure
from recall.cli import happenings, options, output, rows
from recall.cli.terminal import Terminal
from recall.store import sessions
from recall.store.database import Store
from recall.text import one_line, plural

_FILES_NAMED = 6


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--all", action="store_true", help="also failed edits and other tools")
    options.add_list_options(parser, limit=20)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = options.filters_from(args)
    with terminal.current_store() as store:
        found = failures.find(store, filters, args.limit + 1, args.offset, with_tools=args.all)
        output.print_list(
            args,
            terminal,
            found[: args.limit],
            lambda failure: _row(store, failure),
            lambda failure: _text(store, terminal, failure),
            has_more=len(found) > args.limit,
        )


def _row(store: Store, failure: Failure) -> output.Row:
    editors = timeline.sessions_of(store, [edit.event for edit in failure.edits])
    return rows.event_row(failure.session, failure.event) | {
        "text": failure.message,
        "error": True,
        "source": failure.session.source,
        "project": failure.session.project,
        "kind": failure.kind,
        "command": failure.command,
        "count": failure.repeats,
        "sessions": failure.sessions,
        "first": times.iso(failure.first),
        "passed": failure.passed and times.iso(failure.passed.time),
        "edits": [
            {
                "session": editors[edit.event.session].id,
                "index": edit.event.number,
                "time": times.iso(edit.event.time),
                "path": path,
            }
            for edit in failure.edits
            for path in edit.paths
        ],
    }


def _text(store: Store, terminal: Terminal, failure: Failure) -> str:
    session, event = failure.session, failure.event
    name = one_line(f"{sessions.short_id(store, session)}#{event.number}", 300)
    tool = "$" if event.shell else one_line(event.tool or "", 100)
    lines = [
        rows.headline(terminal, session, event.time, terminal.paint(name, "yellow")),
        f"{tool} {one_line(failure.command, 140)}",
        terminal.paint(f"{failure.kind}: {one_line(failure.message, 200)}", "red"),
    ]
    if failure.repeats > 1:
        spread = plural(failure.sessions, "session")
        lines.append(f"{failure.repeats} times in {spread}, since {times.short(failure.first)}")
    if failure.passed:
        paths = list(dict.fromkeys(path for edit in failure.edits for path in edit.paths))
        named = [happenings.short_path(path, session) for path in paths[:_FILES_NAMED]]
        named += [f"and {len(paths) - _FILES_NAMED} more"] if len(paths) > _FILES_NAMED else []
        cause = f"after edits to {', '.join(named)}" if named else "with no edits in between"
        lines.append(terminal.paint(f"passed {times.short(failure.passed.time)}, {cause}", "green"))
    return "\n  ".join(lines) + "\n"
