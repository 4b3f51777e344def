"""The worker process: takes requests on stdin, runs plugins, and answers on stdout.

A request is a plugin's path, answered by its manifest or a PluginError, or a Job, answered by
batches and then None, or the reason why it could not be finished.
"""

import codecs
import fcntl
import gc
import os
import pickle
import resource
import signal
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from functools import cache
from typing import IO, Any

from recall.caller import Caller
from recall.errors import LockedError, PluginError, RunawayError
from recall.privacy.masking import Masker
from recall.privacy.redaction import shared_redactor
from recall.projects import git_dir
from recall.sources.jobs import NOT_UTF8, Job
from recall.worker import contract, decoding, line_reader
from recall.worker.line_reader import open_source
from recall.worker.sandbox import Sandbox, allow_time
from recall.worker.unit import UnitReading

# Lua's own limit does not cover what host functions build for it.
_MAX_PROCESS_BYTES = 4 << 30

_sandbox_for = cache(Sandbox)

_MAX_TEXT_BYTES = 128 << 20
_MAX_JSON_BYTES = 1536 << 20  # Lua sees only one element at a time
_CHUNK = 8 << 20

# A repository's own settings must neither run a program nor reach a network.
_GIT = ("git", "--no-optional-locks", "-c", "protocol.allow=never", "-c", "core.fsmonitor=false")
_LOG = (
    "log", "--stdin", "--ignore-missing", "-z", "--no-renames", "--root",
    "--no-show-signature", "--no-ext-diff", "--no-notes", "--no-color", "--encoding=UTF-8",
    "--format=%x00%H%x00%an%x00%at%x00%B",
)  # fmt: skip


def serve(caller: Caller) -> None:
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)
    _limit_memory()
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
            send(_read(caller, request, send) if isinstance(request, Job) else _describe(request))


def _limit_memory() -> None:
    if sys.platform == "linux":
        with suppress(ValueError, OSError):  # a lower limit is set already
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_PROCESS_BYTES, _MAX_PROCESS_BYTES))
        return
    import threading

    def guard() -> None:
        """macOS refuses such a limit. It gives the peak in bytes."""
        while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < _MAX_PROCESS_BYTES:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=guard, daemon=True).start()


def _describe(path: str) -> Any:
    try:
        return contract.describe(_sandbox_for(path), path)
    except Exception as error:  # a metamethod can fail wherever the manifest is looked at
        return PluginError(_reason(error))


def _reason(error: Exception) -> str:
    return str(error).partition("\nstack traceback")[0] or type(error).__name__


def _read(caller: Caller, job: Job, send: Any) -> str | PluginError | None:
    """Send the job's batches. Returns what kept it from being finished, if anything did."""
    try:
        sandbox = _sandbox_for(job.plugin.path)
        redactor = shared_redactor(caller) if job.is_redacted else Masker()
        sandbox.allowance.renew(job.size)
        modified = os.stat(job.unit.path).st_mtime_ns // 1_000_000
        reading = UnitReading(caller, job, sandbox, redactor, modified, send)
        with closing(reading.access):
            _READERS[job.reader.kind](reading, contract.reader_tables(sandbox)[job.unit.reader])
    except OSError as error:
        return f"cannot read it: {error.strerror or error}"
    except (RunawayError, LockedError) as error:
        return error
    except Exception as error:  # one bad file must cost only itself
        return str(shared_redactor(caller).redact_value(_reason(error)))[:300]
    return None


def _read_file(reading: UnitReading, table: Any) -> None:
    path, members = reading.job.unit.path, reading.job.reader.members
    if members and _is_archive(path):
        import zipfile

        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                name = os.path.basename(member.filename)
                if any(fnmatchcase(name, pattern) for pattern in members):
                    with archive.open(member) as file:
                        _read_document(reading, table, file, member.file_size)
    else:
        with open_source(path) as file:
            _read_document(reading, table, file, reading.job.size)
    reading.flush(None, is_last=True)


def _is_archive(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"PK\3\4"


def _read_document(reading: UnitReading, table: Any, file: IO[bytes], size: int) -> None:
    sandbox = reading.sandbox
    limit = _MAX_TEXT_BYTES if table["file"] else _MAX_JSON_BYTES
    content = bytearray()
    while max(size, len(content)) <= limit and (chunk := file.read(min(size + 1024, _CHUNK))):
        content += chunk
        sandbox.allowance.renew(len(content))
    if max(size, len(content)) > limit:
        raise PluginError(f"larger than the limit of {limit >> 20:,} MB for a document")
    if content.startswith(codecs.BOM_UTF8):
        del content[: len(codecs.BOM_UTF8)]
    decoding.refuse_wide_text(bytes(content[:8]))
    if not table["file"]:
        _feed_elements(reading, table["record"], content)
        return
    text = bytes(content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not decoding.is_utf8(text):
        reading.note_bad_line(NOT_UTF8)
        text = text.decode(errors="replace").encode()
    document = sandbox.to_lua({**reading.file_fields(), "text": text})
    reading.take(sandbox.call(table["file"], document, size=len(text)))


def _feed_elements(reading: UnitReading, function: Any, content: bytearray) -> None:
    sandbox = reading.sandbox
    fields = " ".join(reading.job.reader.fields)
    document = sandbox.to_lua(reading.file_fields())
    for number, element in enumerate(decoding.elements(content), 1):
        text = bytes(element).decode(errors="replace")
        try:
            if (record := sandbox.decode(text, fields or None)) is None:
                raise PluginError("not valid JSON")
            reading.take(sandbox.call(function, record, document, size=len(text)))
        except RunawayError:
            raise
        except PluginError as error:
            reading.note_bad_line(f"element {number}: {error}")


def _read_key_value(reading: UnitReading, table: Any) -> None:
    job, sandbox = reading.job, reading.sandbox
    rows = reading.access.database.rows(job.reader.related or "", {"key": job.unit.key})
    # A header may be NULL, or may have gone since the keys were listed.
    if rows and rows[0][0].endswith(job.unit.key) and rows[0][1] is not None:
        related = [{"key": key, "value": value} for key, value in rows[1:] if value is not None]
        tables = map(sandbox.to_lua, (related, reading.file_fields()))
        returned = sandbox.call(table["session"], job.unit.key, rows[0][1], *tables, size=job.size)
        reading.take(returned, job.unit.key)
    reading.flush(None, is_last=True)


def _read_relational(reading: UnitReading, table: Any) -> None:
    key, sandbox = reading.job.unit.key or None, reading.sandbox
    reading.access.database.check()
    reading.take(sandbox.call(table["session"], key, sandbox.to_lua(reading.file_fields())), key)
    reading.flush(None, is_last=True)


def _read_git(reading: UnitReading, table: Any) -> None:
    job, sandbox = reading.job, reading.sandbox
    read_from, _, earlier_cut = (job.cursor or b"").decode().partition(" cut:")
    cut = _shallow_cut(job.unit.path)
    # A clone that was deepened has new commits behind those already read.
    known = read_from.split() if cut == earlier_cut else []
    # A commit never changes, and one that a rebase dropped is still worth finding.
    reading.restarts = not known
    tips = _tips(reading)
    repository = sandbox.to_lua(reading.file_fields())
    for commit in _commits(reading, tips, known):
        size = len(commit["message"]) + sum(map(len, commit["paths"]))
        reading.take(sandbox.call(table["commit"], sandbox.to_lua(commit), repository, size=size))
    reading.flush(" ".join([*tips, f"cut:{cut}"] if cut else tips).encode(), is_last=True)


def _shallow_cut(repository: str) -> str:
    """Stands for where a shallow clone's history ends. Empty if it is whole."""
    with suppress(FileNotFoundError), open(f"{git_dir(repository)}/shallow", "rb") as file:
        return str(zlib.crc32(file.read()))
    return ""


def _tips(reading: UnitReading) -> list[str]:
    """The commits at which the branches and HEAD stand."""
    listing = ("rev-list", "--no-walk", "--ignore-missing", "--branches", "HEAD", "--")
    return b"".join(_run_git(reading, listing, "")).decode().split()


def _commits(reading: UnitReading, wanted: list[str], known: list[str]) -> Iterator[dict[str, Any]]:
    """The commits that `wanted` leads to and `known` does not, newest first."""
    if not wanted:
        return
    request = "".join(f"{name}\n" for name in wanted + [f"^{name}" for name in known])
    given = set()
    try:
        for commit in _parse_log(_run_git(reading, (*_LOG, "--name-only"), request)):
            given.add(commit["id"])
            yield commit
    except PluginError:
        # A treeless clone has every message, but would have to fetch what each commit changed.
        rest = _parse_log(_run_git(reading, _LOG, request))
        yield from (commit for commit in rest if commit["id"] not in given)


def _parse_log(output: Iterator[bytes]) -> Iterator[dict[str, Any]]:
    fields: list[bytes] = []
    for field in output:
        if field or 0 < len(fields) < 4:
            fields.append(field)
        elif fields:
            yield _commit(fields)
            fields = []
    if fields:
        yield _commit(fields)


def _commit(fields: list[bytes]) -> dict[str, Any]:
    name, author, seconds, message, *paths = fields
    return {
        "id": name,
        "author": author,
        "time": int(seconds) * 1000 if seconds.isdigit() and len(seconds) < 12 else 0,
        "message": message.strip(),
        "paths": [path.removeprefix(b"\n") for path in paths],
    }


def _run_git(reading: UnitReading, arguments: tuple[str, ...], given: str) -> Iterator[bytes]:
    """Git's output, split at NULs."""
    import subprocess

    # A hook that git itself started has GIT_DIR and the like set for another repository.
    environment = {k: v for k, v in reading.caller.environment.items() if not k.startswith("GIT_")}
    environment |= {"GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            [*_GIT, "-C", reading.job.unit.path, *arguments], stdin=pipe, stdout=pipe, stderr=pipe,
            env=environment,
        )  # fmt: skip
    except FileNotFoundError as error:
        raise PluginError("git is not installed, or not on the PATH") from error
    with process:
        assert process.stdin and process.stdout and process.stderr
        with process.stdin:
            process.stdin.write(given.encode())
        yield from _split(process.stdout)
        complaint = process.stderr.read().decode(errors="replace").strip().split("\n")
    if process.returncode:
        causes = (line for line in complaint if line.startswith(("fatal:", "error:")))
        raise PluginError(f"git failed: {next(causes, complaint[-1])}")


def _split(stream: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := stream.read(1 << 16):
        *fields, rest = (rest + chunk).split(b"\0")
        yield from fields
    yield rest


_READERS = {
    "line": line_reader.read,
    "file": _read_file,
    "kv": _read_key_value,
    "sqlite": _read_relational,
    "git": _read_git,
}
