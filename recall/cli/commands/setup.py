import argparse
import os
from itertools import groupby

from recall import settings
from recall.agents import known, setup
from recall.cli import options
from recall.cli.terminal import Terminal
from recall.errors import RecallError, UsageError
from recall.insights import trigger
from recall.paths import abbreviate
from recall.processes import start_detached
from recall.text import plural, sanitise


def arguments(parser: options.Parser) -> None:
    names = ", ".join(agent.name for agent in known.all_agents())
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=f"{names}; default: those found")
    parser.add_argument(
        "--synthesis", action="store_true", help="also distil insights as you use Claude Code"
    )
    parser.add_argument("--remove", action="store_true", help="take recall's entries out again")
    parser.add_argument("--dry-run", action="store_true", help="only show what would change")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask")
    parser.accepts = _could_be_agents


def _could_be_agents(words: list[str]) -> bool:
    """One unknown word is taken for a slip, and more for a query."""
    try:
        known.named(words)
    except UsageError:
        return len(words) == 1
    return True


def run(args: argparse.Namespace, terminal: Terminal) -> int:
    agents = _agents(args)
    if not agents:
        terminal.notice("found no agent here. To connect one anyway: recall setup claude")
        return 0
    changes, problems = setup.plan(agents, remove=args.remove)
    _show(changes, terminal)
    for problem in problems:
        terminal.notice(problem)
    if args.synthesis and not args.remove:
        terminal.notice(_cost_of_synthesis())
    if not (changes or problems):
        titles = ", ".join(agent.title for agent in agents)
        print("Nothing to remove." if args.remove else f"Already connected: {titles}.")
    if not changes or args.dry_run:
        return 1 if problems else 0

    terminal.confirm("Make these changes?", args.yes)
    made = 0
    for change in changes:
        try:
            setup.apply(change)
            made += 1
        except RecallError as error:
            terminal.notice(str(error))
    if made:
        print(
            f"Made {plural(made, 'change')}; restart any running agent. "
            f"Earlier versions are beside the files, as *{setup.BACKUP_SUFFIX}."
        )
    if made and not args.remove and settings.background_allowed():
        start_detached("_catch_up")  # so that an agent's first search finds the index ready
    return 1 if problems or made < len(changes) else 0


def _agents(args: argparse.Namespace) -> list[known.Agent]:
    agents = known.named(args.agents or ["claude"] * args.synthesis) or [
        agent for agent in known.all_agents() if args.remove or agent.is_installed
    ]
    if args.synthesis and all(agent.name != "claude" for agent in agents):
        raise UsageError("--synthesis is for Claude Code. Run `recall setup claude --synthesis`.")
    if args.synthesis or args.remove or os.path.exists(trigger.switch_path()):
        return known.with_synthesis(agents, alone=args.synthesis and args.remove)
    return agents


def _cost_of_synthesis() -> str:
    from recall.insights import config, model

    chosen = config.load()
    return (
        f"automatic runs send new turns of {', '.join(chosen.sources)} to "
        f"`{model.describe(chosen)}`, at most {plural(chosen.daily_runs, 'time')} a day"
    )


def _show(changes: list[setup.Change], terminal: Terminal) -> None:
    for title, its_changes in groupby(changes, key=lambda change: change.agent.title):
        print(terminal.paint(title, "bold"))
        for _, part, is_removal in its_changes:
            verb = "remove" if is_removal else "add"
            print(sanitise(f"  {abbreviate(part.path)}: {verb} {part.label}"))
