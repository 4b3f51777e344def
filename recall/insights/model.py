"""Calling the user's own model: a program that reads stdin and writes stdout."""

import json
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import IO

from recall.errors import RecallError
from recall.ingest.redaction import Redactor
from recall.insights import prompt
from recall.insights.config import Config
from recall.insights.trigger import INSIDE_A_RUN
from recall.paths import config_path, data_path
from recall.processes import external_environment
from recall.text import one_line

LONGEST_ANSWER = 1 << 20
# No tools, hooks, MCP servers or CLAUDE.md, and no transcript. The user's sign-in still works.
_ISOLATION = ("--safe-mode", "--tools", "", "--no-session-persistence", "--output-format", "json")


class SynthesisError(RecallError):
    """`cause` quotes neither history nor the model, and so may be logged."""

    def __init__(self, cause: str, mend: str, detail: str = "") -> None:
        self.cause = cause
        said = f" ({one_line(Redactor().redact_value(detail), 300)})" if detail.strip() else ""
        super().__init__(f"{cause}{said}. {mend} These turns are tried again next time.")


def describe(config: Config) -> str:
    return shlex.join(config.command or ("claude", "-p", "--model", config.model))


def ask(config: Config, quotation: str) -> str:
    request = prompt.request(quotation, with_instructions=bool(config.command))
    command = [os.path.expanduser(word) for word in config.command] or [
        *("claude", "-p", "--model", config.model, *_ISOLATION),
        *("--system-prompt", prompt.INSTRUCTIONS),
    ]
    status, answer, complaint = _run(command, request, config.timeout)
    reply = _claude_result(answer)
    answer = str(reply.get("result", "")) if reply else answer
    if status or reply.get("is_error"):
        mend = "Check that it runs." if config.command else "Run `claude` and check its sign-in."
        detail = answer if reply else complaint or answer
        raise SynthesisError(f"`{command[0]}` failed with status {status}", mend, detail[-2_000:])
    return answer


def _claude_result(output: str) -> dict[str, object]:
    """Claude Code's envelope, which ends a list of messages if the user has it set to verbose."""
    try:
        value = json.loads(output)
    except (ValueError, RecursionError):
        return {}
    last = value[-1] if isinstance(value, list) and value else value
    return last if isinstance(last, dict) and last.get("type") == "result" else {}


def _run(command: list[str], request: str, seconds: int) -> tuple[int, str, str]:
    """It runs in an empty folder, so that it picks up no project's files or settings."""
    if "/" in command[0]:
        command = [os.path.join(config_path(), command[0]), *command[1:]]
    with (
        tempfile.TemporaryDirectory(prefix="recall-synthesis-") as folder,
        tempfile.TemporaryFile(dir=data_path()) as source,
        tempfile.TemporaryFile(dir=data_path()) as complaints,
    ):
        source.write(request.encode())
        source.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=complaints,
                cwd=folder,
                env=external_environment() | {INSIDE_A_RUN: "1"},
                start_new_session=True,
            )
        except OSError as error:
            raise SynthesisError(
                f"cannot run `{command[0]}`: {error.strerror}",
                f"Install it, or set `command` under [synthesis] in {config_path('config.toml')}.",
            ) from error
        with process:
            try:
                assert process.stdout
                deadline = time.monotonic() + seconds
                answer = _read_until(process.stdout, deadline)
                status = process.wait(max(0, deadline - time.monotonic()))
            except (TimeoutError, subprocess.TimeoutExpired) as error:
                raise SynthesisError(
                    f"`{command[0]}` gave no answer in {seconds} s",
                    "Raise `timeout` or lower `batch_tokens` under [synthesis].",
                ) from error
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
        complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - 2_000))
        return status, answer.decode(errors="replace"), complaints.read().decode(errors="replace")


def _read_until(stream: IO[bytes], deadline: float) -> bytes:
    data = bytearray()
    while len(data) <= LONGEST_ANSWER:
        if not select.select([stream], [], [], max(0, deadline - time.monotonic()))[0]:
            raise TimeoutError
        if not (chunk := os.read(stream.fileno(), 1 << 16)):
            return bytes(data)
        data += chunk
    raise SynthesisError("the model's answer is over 1 MB", "Try another model.")
