"""The entry point: picks the command, runs it, and turns failures into a sentence."""

import gc
import os
import sys
from contextlib import suppress

from recall.caller import Caller
from recall.errors import RecallError, from_os_error
from recall.version import __version__

_INTERRUPTED = 130


def run() -> None:
    gc.disable()  # until the imports are done: collecting among them costs 2 ms and frees nothing
    status = main(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    # Everything is closed by now, and unloading the modules would take another 5 ms.
    os._exit(status)


def main(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if stream:
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    if words[:1] == ["hook"]:
        # To an agent, another status means "block the prompt".
        with suppress(Exception):
            _report(words)
        return 0
    return _report(words)


def _report(words: list[str]) -> int:
    try:
        return _dispatch(words)
    except RecallError as error:
        return _fail(str(error), error.exit_status)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        return _fail(str(from_os_error(error)), 1)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 0


def _dispatch(words: list[str]) -> int:
    caller = Caller.of_process()
    if words == ["hook"]:  # without the argument parser, since the agent waits for it
        from recall.cli import hook

        hook.run(caller)
    elif words in (["--version"], ["-V"]):
        print(f"recall {__version__}")
    elif words == ["_worker"]:
        from recall.worker.main import serve

        gc.enable()
        serve(caller)
    elif words == ["_background"]:
        from recall.background import server

        gc.enable()
        server.serve(caller)
    elif words[:1] == ["_catch_up"]:
        from recall.background import jobs

        gc.enable()
        jobs.catch_up(caller, thorough="thorough" in words)
    else:
        from recall.cli import routing

        return routing.dispatch(caller, words)
    return 0


def _fail(message: str, status: int) -> int:
    from recall.text import sanitise

    print(f"recall: {sanitise(message)}", file=sys.stderr)
    return status
