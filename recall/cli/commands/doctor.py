import argparse

from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.health import checks
from recall.health.finding import Finding
from recall.text import sanitise

_STYLES = {"ok": "green", "note": "dim", "warning": "yellow", "fault": "red"}


def arguments(parser: options.Parser) -> None:
    parser.add_argument("--fix", action="store_true", help="rebuild a damaged search.db")
    options.add_format(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> int:
    findings = checks.run_all(terminal, args.fix)

    def as_text(finding: Finding) -> str:
        level = terminal.paint(f"{finding.level:<8}", _STYLES[finding.level])
        mend = f"\n{'':8}{finding.mend}" if finding.mend else ""
        return level + sanitise(f"{finding.subject}: {finding.message}{mend}")

    output.print_list(args, terminal, findings, Finding._asdict, as_text)
    return 1 if any(finding.level == "fault" for finding in findings) else 0
