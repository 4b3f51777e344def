import argparse
import os
from contextlib import closing

from recall import locks, times
from recall.cli import options, output
from recall.cli.commands import sources
from recall.cli.terminal import Terminal
from recall.errors import PluginError, UsageError
from recall.filters import source_name
from recall.ingest import dry_run, indexing
from recall.ingest.pool import Pool
from recall.paths import abbreviate, bundled_path, config_path
from recall.sources import choosing, installing
from recall.sources.catalog import is_bundled
from recall.sources.manifest import Plugin
from recall.sources.overview import describe_problem
from recall.store.database import Store
from recall.store.incoming import NewEvent, SessionPart
from recall.text import one_line, plural, sanitise

_ACTIONS = ("list", "install", "remove", "new", "test")
_TEXT_WIDTH = 160


def arguments(parser: options.Parser) -> None:
    parser.add_argument("action", nargs="?", choices=_ACTIONS, default="list")
    parser.add_argument("name", nargs="?", metavar="NAME|FILE", help="a plugin")
    parser.add_argument("sample", nargs="?", help="with test: a file or folder to read")
    parser.add_argument("--replace", action="store_true", help="take a bundled source's place")
    parser.add_argument(
        "--limit", "-n", type=options.positive, default=20, help="with test: at most N files"
    )
    options.add_format(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> int:
    if args.action == "list":
        return _list(args, terminal)
    if not args.name:
        raise UsageError(f"name a plugin: `recall plugin {args.action} NAME`.")
    if args.action == "test":
        return _test(args, terminal)
    if args.sample:
        raise UsageError(f"`recall plugin {args.action}` takes one plugin at a time.")
    with sources.writable_store() as store:
        return {"install": _install, "remove": _remove, "new": _new}[args.action](
            store, args, terminal
        )


def _list(args: argparse.Namespace, terminal: Terminal) -> int:
    with Store() as store:
        catalog = indexing.installed_plugins(store)
    states = {p.path: "on" for p in catalog.plugins} | {p.path: "off" for p in catalog.idle}
    rows: list[output.Row] = [
        {
            "id": plugin.id,
            "state": states.get(plugin.path, "unused"),
            "bundled": is_bundled(plugin),
            "path": plugin.path,
            "description": plugin.description,
        }
        for plugin in installing.everything(catalog)
    ]
    for path, reason in catalog.broken.items():
        name = os.path.basename(path).removesuffix(".lua")
        rows.append(
            {"id": name, "state": "broken", "bundled": False, "path": path, "description": reason}
        )

    def as_text(row: output.Row) -> str:
        origin = "bundled" if row["bundled"] else abbreviate(row["path"])
        hint = f"to use it instead: recall plugin install {row['id']} --replace"
        about = hint if row["state"] == "unused" and not row["bundled"] else row["description"]
        return sanitise(f"{row['id']:<14}{row['state']:<8}{origin}  {about}".rstrip())

    output.print_list(args, terminal, rows, dict, as_text)
    return 0


def _is_file(typed: str) -> bool:
    return typed.lower().endswith(".lua") or "/" in typed


def _describe(pool: Pool, path: str) -> Plugin:
    try:
        return pool.describe(path)
    except PluginError as error:
        raise PluginError(f"{abbreviate(path)} cannot be used: {error}") from error


def _install(store: Store, args: argparse.Namespace, terminal: Terminal) -> int:
    catalog = indexing.installed_plugins(store)
    if _is_file(args.name):
        with closing(Pool()) as pool:
            plugin = _describe(pool, choosing.existing(args.name))
    else:
        name = catalog.named(args.name).id
        # Without --replace the name means the bundled plugin, and with it the user's own.
        same_name = [plugin for plugin in installing.everything(catalog) if plugin.id == name]
        plugin = max(same_name, key=lambda plugin: is_bundled(plugin) != args.replace)
    with locks.hold("index"):
        if _is_file(args.name) or args.replace:
            path = installing.install(store, catalog, plugin, replace=args.replace)
            terminal.notice(f"installed {plugin.id} as {abbreviate(path)}")
        else:
            installing.prefer_bundled(store, plugin)
            choosing.add(store, plugin, None)
    if args.format == "table":
        print(f"{plugin.id} will read:")
        print("".join(f"  {one_line(line, 500)}\n" for line in installing.reach(plugin)), end="")
        if plugin.resume:
            print(f"  and `recall resume` will run: {one_line(plugin.resume, 500)}")
    return sources.read_now(store, plugin.id, args, terminal)


def _remove(store: Store, args: argparse.Namespace, _: Terminal) -> int:
    catalog = indexing.installed_plugins(store)
    with locks.hold("index"):
        if kept := installing.uninstall(store, catalog, source_name(os.path.basename(args.name))):
            print(sanitise(f"Removed. Its text is in {abbreviate(kept)}; what it read stays."))
        else:
            plugin = catalog.named(args.name)
            choosing.remove(store, plugin, None)
            sources.report_removal(plugin.id)
    return 0


def _new(store: Store, args: argparse.Namespace, terminal: Terminal) -> int:
    name = args.name.lower().removesuffix(".lua")
    print(sanitise(installing.scaffold(indexing.installed_plugins(store), name)))
    terminal.notice(f"edit it, and try it with `recall plugin test {name} SAMPLE`")
    return 0


def _test(args: argparse.Namespace, terminal: Terminal) -> int:
    named = [
        place("plugins", f"{source_name(args.name)}.lua") for place in (config_path, bundled_path)
    ]
    path = next(filter(os.path.isfile, [] if _is_file(args.name) else named), args.name)
    with closing(Pool(shows_prints=True)) as pool:
        plugin = _describe(pool, choosing.existing(path))
        trial = dry_run.run(
            pool, plugin, args.sample and choosing.existing(args.sample), args.limit
        )

    def as_row(session: SessionPart) -> output.Row:
        fields = ("project", "title", "parent", "relation")
        return {
            "id": f"{plugin.id}:{session.native_id}",
            "kind": session.kind or "session",
            **{name: getattr(session, name) for name in fields},
            "events": list(map(_event_row, session.events)),
        }

    def as_text(session: SessionPart) -> str:
        row = as_row(session)
        name, events = row.pop("id"), row.pop("events")
        facts = "  ".join(f"{field}={value}" for field, value in row.items() if value)
        lines = [f"{terminal.paint(one_line(name, 500), 'bold')}  {one_line(facts, 1000)}"]
        for event in events:
            label = one_line(" ".join(filter(None, (event["type"], event["tool"]))), 60)
            lines.append(f"  {event['time']}  {label:<11} {one_line(event['text'], _TEXT_WIDTH)}")
        return "\n".join(lines)

    output.print_list(args, terminal, trial.sessions, as_row, as_text)
    for problem in trial.problems:
        terminal.notice(describe_problem(problem))
    if not trial.units_found and not trial.problems:
        terminal.notice("no files match the plugin's `roots` and `glob`. Name a sample file")
        return 1 if args.sample else 0
    rest = " (--limit takes more)" if trial.units_read < trial.units_found else ""
    terminal.notice(
        f"{plural(len(trial.sessions), 'session')} from {trial.units_read:,} of "
        f"{plural(trial.units_found, 'file')}{rest}; nothing was stored"
        + ("" if trial.sessions else ". A session needs an `id` and a message with `text`")
    )
    return 1 if trial.problems or not trial.sessions else 0


def _event_row(event: NewEvent) -> output.Row:
    return {
        "type": event.type,
        "time": times.iso(event.time),
        "tool": event.tool,
        "error": event.error,
        "line": event.line,
        "text": event.text.decode(errors="replace"),
        "files": [{"action": change.action, "path": change.path} for change in event.changes],
    }
