import argparse
from itertools import islice

from recall import times
from recall.activity import projects
from recall.activity.projects import Project
from recall.cli import options, output, rows
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.filters import Filters
from recall.paths import abbreviate
from recall.store.database import Store
from recall.store.scope import Scope
from recall.text import one_line, plural

_SHOWN = 5
_EDITS_SEARCHED = 30


def arguments(parser: options.Parser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "status"), default="list")
    parser.add_argument("name", nargs="?", metavar="PROJECT", help="the same as --repo")
    options.add_list_options(parser, limit=None)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    if args.name and (args.project or args.cwd):
        raise UsageError("the project is named twice. Give it once.")
    filters = options.filters_from(args)
    filters = filters._replace(project=args.name or filters.project)
    is_status = args.action == "status"
    limit = args.limit or (5 if is_status else 100)
    with terminal.current_store() as store:
        found = projects.find(store, filters)[args.offset :]

        def as_row(project: Project) -> output.Row:
            if not is_status:
                return _row(project)
            recent = [rows.session_row(session) for session in project.conversations[:_SHOWN]]
            files = _recent_files(store, filters, project)
            return _row(project) | {"recent_sessions": recent, "recent_files": files}

        def as_text(project: Project) -> str:
            if not is_status:
                return _line(terminal, project)
            parts = {
                "folders": [
                    _shown(f) for f in project.folders if project.folders != [project.path]
                ],
                "latest sessions": [
                    rows.session_line(store, terminal, s) for s in project.conversations[:_SHOWN]
                ],
                "latest edits": list(map(_shown, _recent_files(store, filters, project))),
            }
            listed = ["\n    ".join([name, *items]) for name, items in parts.items() if items]
            return "\n  ".join([_line(terminal, project), *listed]) + "\n"

        output.print_list(
            args, terminal, found[:limit], as_row, as_text, has_more=len(found) > limit
        )


def _recent_files(store: Store, filters: Filters, project: Project) -> list[str]:
    from recall.activity import timeline

    scope = Scope(store, filters._replace(project=project.path))
    edits = islice(timeline.edits(store, scope), _EDITS_SEARCHED)
    return list(dict.fromkeys(path for edit in edits for path in edit.paths))[:_SHOWN]


def _row(project: Project) -> output.Row:
    return {
        "project": project.path,
        "name": project.name,
        "sessions": len(project.conversations),
        "events": sum(session.events for session in project.sessions),
        "sources": project.sources,
        "folders": project.folders,
        "last_activity": times.iso(project.last_activity),
        "activity": project.daily,
        "sparkline": project.sparkline,
    }


def _line(terminal: Terminal, project: Project) -> str:
    parts = (
        terminal.paint(times.short(project.last_activity), "dim"),
        terminal.paint(project.sparkline, "green"),
        f"{plural(len(project.conversations), 'session'):>12}",
        terminal.paint(_shown(project.path), "cyan"),
        terminal.paint(one_line(", ".join(project.sources), 200), "dim"),
    )
    return "  ".join(parts)


def _shown(path: str) -> str:
    return one_line(abbreviate(path), 300)
