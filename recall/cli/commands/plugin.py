import argparse

from recall.api.reading import Recall
from recall.api.sources import PluginInfo
from recall.cli import options, output
from recall.cli.commands import sources
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.text import one_line, plural, sanitise

_ACTIONS = ("list", "install", "remove", "new", "test")
_TEXT_WIDTH = 160


def plugin_arguments(parser: options.Parser) -> None:
    parser.add_argument("action", nargs="?", choices=_ACTIONS, default="list")
    parser.add_argument("name", nargs="?", metavar="NAME|FILE", help="a plugin")
    parser.add_argument("sample", nargs="?", help="with test: a file or folder to read")
    parser.add_switch("--replace", "take a bundled source's place")
    parser.add_argument(
        "--limit", "-n", type=options.positive, default=20, help="with test: at most N files"
    )
    options.add_format(parser)


def run_plugin(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    if args.action != "list" and not args.name:
        raise UsageError(f"name a plugin: `recall plugin {args.action} NAME`.")
    if args.action not in ("list", "test") and args.sample:
        raise UsageError(f"`recall plugin {args.action}` takes one plugin at a time.")
    actions = {"list": _list, "install": _install, "remove": _remove, "new": _new, "test": _test}
    return actions[args.action](history, args, terminal)


def _list(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    def as_text(plugin: PluginInfo) -> str:
        origin = "bundled" if plugin.bundled else history.caller.abbreviate(plugin.path)
        hint = f"to use it instead: recall plugin install {plugin.id} --replace"
        about = hint if plugin.state == "unused" and not plugin.bundled else plugin.description
        return sanitise(f"{plugin.id:<14}{plugin.state:<8}{origin}  {about}".rstrip())

    output.print_list(args, terminal, history.sources.plugins(), PluginInfo.FIELDS, as_text)
    return 0


def _install(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    installed = history.sources.install(args.name, replace=args.replace)
    if args.format == "table":
        print(f"{installed.source} will read:")
        print("".join(f"  {one_line(line, 500)}\n" for line in installed.reach), end="")
        if installed.resume:
            print(f"  and `recall resume` will run: {one_line(installed.resume, 500)}")
    return sources.read_now(history, installed.source, args, terminal)


def _remove(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    if kept := history.sources.uninstall(args.name):
        print(f"Removed. Its text is in {terminal.path(kept, 4_000)}; what it read stays.")
    else:
        sources.remove(history, args.name, None)
    return 0


def _new(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    name = args.name.lower().removesuffix(".lua")
    print(sanitise(history.sources.scaffold(name)))
    terminal.notice(f"edit it, and try it with `recall plugin test {name} SAMPLE`")
    return 0


def _test(history: Recall, args: argparse.Namespace, terminal: Terminal) -> int:
    def as_text(session: output.Row) -> str:
        row = dict(session)
        name, events = row.pop("id"), row.pop("events")
        facts = "  ".join(f"{field}={value}" for field, value in row.items() if value)
        lines = [f"{terminal.paint(one_line(name, 500), 'bold')}  {one_line(facts, 1000)}"]
        for event in events:
            label = one_line(" ".join(filter(None, (event["type"], event["tool"]))), 60)
            lines.append(f"  {event['time']}  {label:<11} {one_line(event['text'], _TEXT_WIDTH)}")
        return "\n".join(lines)

    trial = history.sources.try_plugin(args.name, args.sample, args.limit)
    output.print_list(args, terminal, trial.sessions, "", as_text, as_row=dict)
    for problem in trial.problems:
        terminal.notice(problem)
    if not trial.files_found and not trial.problems:
        terminal.notice("no files match the plugin's `roots` and `glob`. Name a sample file")
        return 1 if args.sample else 0
    rest = " (--limit takes more)" if trial.files_read < trial.files_found else ""
    terminal.notice(
        f"{plural(len(trial.sessions), 'session')} from {trial.files_read:,} of "
        f"{plural(trial.files_found, 'file')}{rest}; nothing was stored"
        + ("" if trial.sessions else ". A session needs an `id` and a message with `text`")
    )
    return 1 if trial.problems or not trial.sessions else 0
