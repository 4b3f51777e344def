"""The worker process: takes requests on stdin, runs plugins, and answers on stdout.

A request is a plugin's path, answered by its manifest or a PluginError, or a Job, answered by
batches and then None, or the reason why it could not be finished.
"""

import gc
import os
import pickle
import signal
import sys
from functools import cache
from typing import Any

from recall.errors import PluginError
from recall.host import contract
from recall.host.sandbox import Sandbox, allow_time
from recall.ingest import file_reading, line_reading
from recall.ingest.redaction import Redactor
from recall.ingest.unit_reading import UnitReading
from recall.sources.changes import Job

_READERS = {"line": line_reading.read, "file": file_reading.read}

_sandbox_for = cache(Sandbox)
_redactor = cache(Redactor)


def serve() -> None:
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    # Records are short-lived and hold no cycles; looking for some takes a tenth of the time.
    gc.set_threshold(100_000)
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)

        def send(answer: Any) -> None:
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()

        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            request = pickle.load(sys.stdin.buffer)
            allow_time()
            send(_read(request, send) if isinstance(request, Job) else _describe(request))


def _describe(path: str) -> Any:
    try:
        return contract.describe(_sandbox_for(path), path)
    except PluginError as error:
        return PluginError(str(error))


def _read(job: Job, send: Any) -> str | None:
    """Send the job's batches. Returns what kept it from being finished, if anything did."""
    try:
        allow_time(job.size)
        sandbox = _sandbox_for(job.plugin.path)
        modified = os.stat(job.unit.path).st_mtime_ns // 1_000_000
        reading = UnitReading(job, sandbox, _redactor(), modified, send)
        table = contract.reader_tables(sandbox)[job.unit.reader]
        _READERS[job.plugin.readers[job.unit.reader].kind](reading, table)
    except OSError as error:
        return f"cannot read it: {error.strerror or error}"
    except Exception as error:  # one bad file must cost only itself
        return str(_redactor().redact_value(str(error) or type(error).__name__))[:300]
    return None
