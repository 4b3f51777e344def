import argparse
from itertools import groupby

from recall.agents import known, setup
from recall.api.reading import Recall
from recall.cli import options
from recall.cli.terminal import Terminal
from recall.text import plural, sanitise


def setup_arguments(parser: options.Parser) -> None:
    names = ", ".join(known.NAMES)
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=f"{names}; default: those found")
    parser.add_switch("--synthesis", "also distil insights as you use Claude Code")
    parser.add_switch("--remove", "take recall's entries out again")
    parser.add_switch("--dry-run", "only show what would change")
    parser.add_switch("--yes -y", "do not ask")
    parser.accepts = _could_be_agents


def _could_be_agents(words: list[str]) -> bool:
    """One unknown word is taken for a slip, and more for a query."""
    return len(words) == 1 or set(known.names_in(words)) <= set(known.NAMES)


def run_setup(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    agents, changes, problems = history.admin.plan_setup(
        args.agents, synthesis=args.synthesis, remove=args.remove
    )
    if not agents:
        terminal.notice("found no agent here. To connect one anyway: recall setup claude")
        return 0
    _show(changes, terminal)
    for problem in problems:
        terminal.notice(problem)
    if args.synthesis and not args.remove:
        terminal.notice(_cost_of_synthesis(history))
    if not (changes or problems):
        titles = ", ".join(agent.title for agent in agents)
        print("Nothing to remove." if args.remove else f"Already connected: {titles}.")
    if not changes or args.dry_run:
        return 1 if problems else 0
    terminal.confirm("Make these changes?", args.yes)
    if made := history.admin.set_up(changes):
        print(
            f"Made {plural(made, 'change')}; restart any running agent. "
            f"Earlier versions are beside the files, as *{setup.BACKUP_SUFFIX}."
        )
    return 1 if problems or made < len(changes) else 0


def _cost_of_synthesis(history: Recall) -> str:
    from recall.insights import model

    chosen = model.load_config(history.caller)
    return (
        f"automatic runs send new turns of {', '.join(chosen.sources)} to "
        f"`{model.describe(chosen)}`{model.credential(history.caller, chosen).clause}, "
        f"at most {plural(chosen.daily_runs, 'time')} a day"
    )


def _show(changes: list[setup.SetupStep], terminal: Terminal) -> None:
    for title, its_changes in groupby(changes, key=lambda change: change.agent.title):
        print(terminal.paint(title, "bold"))
        for _, part, is_removal, label in its_changes:
            verb = "remove" if is_removal else "add"
            print(sanitise(f"  {terminal.caller.abbreviate(part.path)}: {verb} {label}"))
