import argparse

from recall import settings
from recall.background import client, watch_switch
from recall.cli import options, output
from recall.cli.terminal import Terminal
from recall.errors import RecallError
from recall.paths import data_path
from recall.store.database import Store


def arguments(parser: options.Parser) -> None:
    parser.add_argument("action", nargs="?", choices=("on", "off", "status"), default="status")
    options.add_format(parser)


def run(args: argparse.Namespace, terminal: Terminal) -> None:
    if args.action == "on":
        _turn_on()
    elif args.action == "off":
        watch_switch.turn_off()
    state = client.state()
    is_watching = bool(state and state.is_watching)
    if args.format != "table":
        process = state.process if state else None
        output.print_json({"on": watch_switch.is_on(), "watching": is_watching, "process": process})
    elif state and state.is_foreground:
        print(f"Watching, as process {state.process}, until that `recall serve` is stopped.")
    elif state and is_watching:
        print(f"Watching is on, as process {state.process}.")
    elif watch_switch.is_on():
        print("Watching is on, but its process is not running. `recall watch on` starts it.")
    else:
        print("Watching is off. Each command still picks up what is new.")


def _turn_on() -> None:
    if not settings.background_allowed():
        raise RecallError(
            "RECALL_BACKGROUND forbids the background process. Unset it, or run `recall serve`."
        )
    with Store() as store:
        store.require_writable()
    watch_switch.turn_on()
    if not client.ensure_running():
        raise RecallError(f"the background process did not start. See {data_path('recall.log')}.")
