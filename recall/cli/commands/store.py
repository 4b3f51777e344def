"""`index`, `status` and `doctor`."""

import argparse
import time

from recall.api.reading import Recall
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.maintenance.doctor import Finding
from recall.text import plural, sanitise

_STYLES = {"ok": "green", "note": "dim", "warning": "yellow", "fault": "red"}


def index_arguments(parser: options.Parser) -> None:
    parser.add_switch("--wait", "also finish the vectors, with the model that is set")
    parser.add_switch("--reset --full", "read everything again; nothing is lost")
    parser.add_argument("--project", "--repo", help="with --reset: only this project's files")
    parser.add_argument("--source", metavar="NAME", help="only this source")
    parser.add_switch("--stats", "then print counts and sizes")
    parser.add_switch("--quiet -q", "print nothing but errors")
    options.add_format(parser)


def run_index(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    terminal.is_quiet = args.quiet
    started = time.monotonic()
    done = history.admin.index(reset=args.reset, repo=args.project, source=args.source)
    if args.wait:
        history.admin.change_model()
        history.admin.embed()
    if args.stats:
        run_status(history, args, terminal)
    elif args.format != "table":
        counts = {"files_read": done.files_read, "events_added": done.events_added}
        output.print_record(args.format, counts)
    elif not args.quiet:
        print(
            f"Read {plural(done.files_read, 'file')} and stored "
            f"{plural(done.events_added, 'new event')} in {time.monotonic() - started:.1f} s."
        )
    return 1 if done.is_incomplete else 0


def status_arguments(parser: options.Parser) -> None:
    options.add_format(parser)


def run_status(history: Recall, args: argparse.Namespace, terminal: Terminal) -> None:
    facts = history.admin.status()
    fields = "source files sessions events source_gone"
    sources = [output.row_of(s, fields) for s in facts.sources if s.files or s.sessions]
    if args.format != "table":
        totals = {name: value for name, value in facts._asdict().items() if name != "sources"}
        output.print_rows(args.format, sources, totals)
        return
    for row in sources:
        print(
            f"{row['source']:<12}{row['sessions']:>8,} sessions{row['events']:>11,} events"
            f"{row['source_gone']:>8,} kept after their files went"
        )
    folder = history.caller.abbreviate(facts.folder)
    background = f"running as process {facts.background}" if facts.background else "not running"
    print(
        sanitise(
            f"store       {folder}: history {facts.history_bytes / 1e6:.1f} MB, "
            f"search {facts.search_bytes / 1e6:.1f} MB\n"
            f"meaning     {facts.model}: {plural(facts.vectors, 'vector')}, "
            f"{plural(facts.waiting, 'message')} waiting\n"
            f"background  {background}"
        )
    )


def doctor_arguments(parser: options.Parser) -> None:
    parser.add_switch("--fix", "repair a damaged history.db or search.db")
    options.add_format(parser)


def run_doctor(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    def as_text(finding: Finding) -> str:
        level = terminal.paint(f"{finding.level:<8}", _STYLES[finding.level])
        fix = f"\n{'':8}{finding.fix}" if finding.fix else ""
        return level + sanitise(f"{finding.subject}: {finding.message}{fix}")

    findings = history.admin.doctor(may_fix=args.fix)
    output.print_list(args, terminal, findings, " ".join(Finding._fields), as_text)
    return 1 if any(finding.level == "fault" for finding in findings) else 0
