"""`timeline`, `conversation`, `history`, `errors`, `symbols` and `projects`."""

import argparse
import shlex
from functools import partial

from recall import times
from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.output import headline, reference_text
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.records import PROSE, USER_SHELL
from recall.results import Activity, Event, Failure, Project, Session, Symbol
from recall.text import one_line, plural, sanitise

_STYLES = {"prompt": "bold", "edit": "green", "command": "dim", "failure": "red", "commit": "cyan"}
_WIDTH = 110

_MESSAGE_LENGTH = 1200
_TOOL_LENGTH = 300

_TYPED_LENGTH = 300

_FILES_NAMED = 6
_EVENT_ACROSS_SESSIONS = f"{Event.FIELDS} source project"


def timeline_arguments(parser: options.Parser) -> None:
    parser.add_switch("--last", "since the last hour-long break")
    options.add_list_options(parser, limit=100)


def run_timeline(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    headings = _Headings(terminal)

    def as_text(entry: Activity) -> str:
        paths = ", ".join(_short_path(terminal, path, entry.session) for path in entry.paths)
        kind = terminal.paint(f"{entry.kind:<7}", _STYLES[entry.kind])
        line = f"{headings.lead(entry)} {kind}  {one_line(paths or entry.text, _WIDTH)}"
        problem = terminal.paint(one_line(entry.problem or "", _WIDTH), "red")
        return f"{line}\n{'':24}{problem}" if problem else line

    found = history.timeline(last=args.last, **options.page_from(args))
    output.print_list(args, terminal, found, Activity.FIELDS, as_text, is_reversed=True)


def conversation_arguments(parser: options.Parser) -> None:
    parser.add_switch("--with-tools", "also tool calls and thinking")
    parser.add_switch("--full", "cut nothing short")
    options.add_list_options(parser, limit=40)


def run_conversation(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    headings = _Headings(terminal)

    def as_text(event: Event) -> str:
        label = one_line(" ".join(filter(None, (event.type, event.tool))), 100)
        style = "red" if event.error else "bold" if event.type == "user" else "cyan"
        most = _MESSAGE_LENGTH if event in PROSE else _TOOL_LENGTH
        text = _indented(event.text, None if args.full else most)
        return f"{headings.lead(event)} {terminal.paint(label, style)}\n    {text}".rstrip()

    found = history.conversation(with_tools=args.with_tools, **options.page_from(args))
    output.print_list(args, terminal, found, _EVENT_ACROSS_SESSIONS, as_text, is_reversed=True)


def history_arguments(parser: options.Parser) -> None:
    parser.add_switch("--full", "cut nothing short")
    options.add_list_options(parser, limit=50)


def run_history(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    headings = _Headings(terminal)

    def as_text(event: Event) -> str:
        text = f"!{event.text}" if event.tool == USER_SHELL else event.text
        return f"{headings.lead(event)} {_indented(text, None if args.full else _TYPED_LENGTH)}"

    found = history.typed(**options.page_from(args))
    output.print_list(args, terminal, found, _EVENT_ACROSS_SESSIONS, as_text, is_reversed=True)


def errors_arguments(parser: options.Parser) -> None:
    parser.add_switch("--all", "also failed edits and other tools")
    options.add_list_options(parser, limit=20)


def run_errors(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    found = history.errors(all=args.all, **options.page_from(args))
    output.print_list(args, terminal, found, Failure.FIELDS, partial(_failure_text, terminal))


def _failure_text(terminal: Terminal, failure: Failure) -> str:
    tool = "$" if failure.shell else one_line(failure.tool or "", 100)
    lines = [
        output.event_line(terminal, failure),
        f"{tool} {one_line(failure.command, 140)}",
        terminal.paint(f"{failure.kind}: {one_line(failure.text, 200)}", "red"),
    ]
    if failure.count > 1:
        spread = plural(failure.sessions, "session")
        lines.append(f"{failure.count} times in {spread}, since {times.short(failure.first)}")
    if failure.passed:
        paths = list(dict.fromkeys(edit.path for edit in failure.edits))
        named = [_short_path(terminal, path, failure.session) for path in paths[:_FILES_NAMED]]
        named += [f"and {len(paths) - _FILES_NAMED} more"] if len(paths) > _FILES_NAMED else []
        cause = f"after edits to {', '.join(named)}" if named else "with no edits in between"
        lines.append(terminal.paint(f"passed {times.short(failure.passed)}, {cause}", "green"))
    return "\n  ".join(lines) + "\n"


def symbols_arguments(parser: options.Parser) -> None:
    parser.add_argument(
        "--search", default="*", metavar="GLOB", help="such as 'handle*', in any letter case"
    )
    options.add_list_options(parser, limit=30)


def run_symbols(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    glob = args.search.strip() or "*"
    found = history.symbols(glob, **options.page_from(args))
    width = min(40, max((len(symbol.name) for symbol in found), default=0))

    def as_text(symbol: Symbol) -> str:
        parts = (
            terminal.paint(one_line(symbol.name, 200).ljust(width), "bold"),
            f"{symbol.kind:<8}",
            terminal.paint(
                terminal.path(symbol.path + (f":{symbol.line}" if symbol.line else "")), "cyan"
            ),
            output.reference_text(terminal, symbol.reference),
            terminal.paint(times.short(symbol.time), "dim"),
        )
        return "  ".join(parts)

    output.print_list(args, terminal, found, Symbol.FIELDS, as_text)
    if not found and "*" not in glob:
        wider = shlex.join(["recall", "symbols", "--search", f"*{glob}*"])
        terminal.notice(f"nothing has exactly that name. For names that hold it: {wider}")


def projects_arguments(parser: options.Parser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "status"), default="list")
    parser.add_argument("name", nargs="?", metavar="PROJECT", help="the same as --repo")
    options.add_list_options(parser, limit=None)


def run_projects(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    if args.name and (args.repo or args.cwd):
        raise UsageError("the project is named twice. Give it once.")
    is_status = args.action == "status"
    args.repo, args.limit = args.name or args.repo, args.limit or (5 if is_status else 100)

    def as_row(project: Project) -> output.Row:
        recent = list(map(output.row_of, project.recent_sessions))
        return output.row_of(project) | {
            "recent_sessions": recent,
            "recent_files": project.recent_files,
        }

    found = history.projects(with_recent=is_status, **options.page_from(args))
    as_text = partial(_project_status if is_status else _project_line, terminal)
    output.print_list(
        args, terminal, found, Project.FIELDS, as_text, as_row=as_row if is_status else None
    )


def _project_status(terminal: Terminal, project: Project) -> str:
    parts = {
        "folders": [
            terminal.path(f) for f in project.folders if project.folders != [project.project]
        ],
        "latest sessions": [output.session_line(terminal, s) for s in project.recent_sessions],
        "latest edits": list(map(terminal.path, project.recent_files)),
    }
    listed = ["\n    ".join([name, *items]) for name, items in parts.items() if items]
    return "\n  ".join([_project_line(terminal, project), *listed]) + "\n"


def _project_line(terminal: Terminal, project: Project) -> str:
    parts = (
        terminal.paint(times.short(project.last_activity), "dim"),
        terminal.paint(project.sparkline, "green"),
        f"{plural(project.sessions, 'session'):>12}",
        terminal.paint(terminal.path(project.project), "cyan"),
        terminal.paint(one_line(", ".join(project.sources), 200), "dim"),
    )
    return "  ".join(parts)


class _Headings:
    """For events of many sessions: a heading whenever the session or the day changes."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._last: tuple[str, str] | None = None

    def lead(self, event: Event) -> str:
        """What starts the event's line: its time and number, after a heading if one is due."""
        terminal, session = self._terminal, event.session
        day, clock = times.short(event.time).split()
        start = terminal.paint(f"  {clock}  {f'#{event.index}':<5}", "dim")
        if self._last == (session.id, day):
            return start
        gap, self._last = "\n" if self._last else "", (session.id, day)
        heading = headline(
            terminal, session, event.time, reference_text(terminal, session.short_id)
        )
        return f"{gap}{heading}\n{start}"


def _short_path(terminal: Terminal, path: str, session: Session) -> str:
    return terminal.path(path.removeprefix(f"{session.project}/"))


def _indented(text: str, most: int | None) -> str:
    if most is not None and len(text) > most:
        text = f"{text[:most].rstrip()}… [{len(text) - most:,} more characters: add --full]"
    return sanitise(text).strip("\n").replace("\n", "\n    ")
