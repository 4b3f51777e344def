"""The worker process: takes requests on stdin, runs plugins, and answers on stdout.

A request is a plugin's path, answered by its manifest or a PluginError, or a Job, answered by
batches and then None, or the reason why it could not be finished.
"""

import fcntl
import gc
import os
import pickle
import resource
import signal
import sys
from contextlib import closing, suppress
from functools import cache
from typing import Any

from recall.errors import PluginError
from recall.host import contract
from recall.host.limits import RunawayError, allow_time
from recall.host.sandbox import Sandbox
from recall.ingest import database_reading, file_reading, git_reading, line_reading
from recall.ingest.redaction import Redactor
from recall.ingest.unit_reading import UnitReading
from recall.sources.jobs import Job
from recall.store.foreign import LockedError

_READERS = {
    "line": line_reading.read,
    "file": file_reading.read,
    "kv": database_reading.read_key_value,
    "sqlite": database_reading.read_relational,
    "git": git_reading.read,
}
# Lua's own limit does not cover what host functions build for it.
_MAX_PROCESS_BYTES = 4 << 30

_sandbox_for = cache(Sandbox)
_redactor = cache(Redactor)


class _Verbatim(Redactor):
    def redact(self, text: bytes) -> bytes:
        return text


def serve() -> None:
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_PROCESS_BYTES, _MAX_PROCESS_BYTES))
    # Records are short-lived and hold no cycles; looking for some takes a tenth of the time.
    gc.set_threshold(100_000)
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        if sys.platform == "linux":
            with suppress(OSError):  # a whole batch then passes without waking either side
                fcntl.fcntl(answers, fcntl.F_SETPIPE_SZ, 1 << 20)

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
    except Exception as error:  # a metamethod can fail wherever the manifest is looked at
        return PluginError(_reason(error))


def _reason(error: Exception) -> str:
    return str(error).partition("\nstack traceback")[0] or type(error).__name__


def _read(job: Job, send: Any) -> str | PluginError | None:
    """Send the job's batches. Returns what kept it from being finished, if anything did."""
    try:
        sandbox = _sandbox_for(job.plugin.path)
        redactor = _redactor() if job.is_redacted else _Verbatim()
        sandbox.allowance.renew(job.size)
        modified = os.stat(job.unit.path).st_mtime_ns // 1_000_000
        reading = UnitReading(job, sandbox, redactor, modified, send)
        with closing(reading.access):
            _READERS[job.reader.kind](reading, contract.reader_tables(sandbox)[job.unit.reader])
    except OSError as error:
        return f"cannot read it: {error.strerror or error}"
    except (RunawayError, LockedError) as error:
        return error
    except Exception as error:  # one bad file must cost only itself
        return str(_redactor().redact_value(_reason(error)))[:300]
    return None
