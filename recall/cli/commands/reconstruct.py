import argparse

from recall.cli import options, recovered
from recall.cli.terminal import Terminal
from recall.errors import UsageError
from recall.recovery import files


def arguments(parser: options.Parser) -> None:
    parser.add_argument("path", metavar="PATH", help="absolute, relative, or a unique ending")
    recovered.add_time(parser)
    parser.add_argument("--output", "-o", metavar="FILE", help="write it there, with its secrets")
    parser.add_argument("--force", action="store_true", help="replace FILE with approximate text")
    options.add_format(parser)
    options.add_filters(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    filters = recovered.filters_from(args)
    if args.output == "":
        raise UsageError("--output needs the name of a file.")
    with terminal.current_store() as store:
        found = files.content_at(store, args.path, filters.until, filters)
        content, saved = found.content, {}
        if args.output:
            from recall.recovery import saving

            recovered.require_content(found)
            found = saving.with_secrets(store, found.path, filters.until, filters)
            is_private = found.content != content
            backup = saving.save(found, args.output, force=args.force, is_private=is_private)
            saved = {"output": args.output, "backup": backup}
            restored = ", with its secrets restored" if is_private else ""
            kept = f"; what it held is in {backup}" if backup else ""
            terminal.notice(f"wrote {args.output}{restored}{kept}")
        if args.format != "table":
            recovered.print_row(args.format, recovered.row(found, content) | saved)
            return
        recovered.require_content(found)
        if not args.output:
            recovered.print_content(content or "")
        recovered.report(terminal, found)
