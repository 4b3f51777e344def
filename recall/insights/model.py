"""The user's own model: its settings under [synthesis], and calling it through stdin and stdout."""

import json
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from typing import IO, NamedTuple

from recall import settings
from recall.caller import Caller
from recall.errors import RecallError
from recall.filters import source_name
from recall.insights import prompt
from recall.insights.trigger import INSIDE_A_RUN
from recall.privacy.redaction import Redactor
from recall.text import one_line

LONGEST_ANSWER = 1 << 20
# No tools, hooks, MCP servers or CLAUDE.md, and no transcript. The user's sign-in still works.
_ISOLATION = ("--safe-mode", "--tools", "", "--no-session-persistence", "--output-format", "json")

_LEAST = {"timeout": 1, "daily_runs": 0, "session_tokens": 200, "batch_tokens": 1_000}


class Config(NamedTuple):
    command: tuple[str, ...] = ()  # none means Claude Code
    model: str = "haiku"
    sources: tuple[str, ...] = ("claude",)
    timeout: int = 300  # seconds, for one call
    daily_runs: int = 5
    session_tokens: int = 6_000
    batch_tokens: int = 32_000


def load_config(caller: Caller) -> Config:
    """Passing over a slip here could send history to a provider that the user did not choose."""
    everything = settings.load(caller)
    for name, value in everything.items():
        holds_command = "command" in (value if isinstance(value, dict) else [name])
        if name != "synthesis" and (name.startswith(("synth", "insight")) or holds_command):
            raise _mistake(caller, f"`{name}` means nothing. Put these settings under [synthesis]")
    table = everything.get("synthesis", {})
    if not isinstance(table, dict) or table.keys() - set(Config._fields):
        raise _mistake(
            caller, f"[synthesis] is a table that takes only {', '.join(Config._fields)}"
        )
    plain = ("model", *_LEAST)
    config = Config(
        **{n: settings.get(caller, f"synthesis.{n}", getattr(Config(), n)) for n in plain}
    )
    for name, least in _LEAST.items():
        if getattr(config, name) < least:
            raise _mistake(caller, f"`synthesis.{name}` must be at least {least:,}")
    if "command" in table:
        config = config._replace(command=_words_of(caller, "command", table["command"]))
    if "sources" in table:
        names = " ".join(_words_of(caller, "sources", table["sources"])).replace(",", " ").split()
        config = config._replace(sources=tuple(map(source_name, names)))
    return config._replace(session_tokens=min(config.session_tokens, config.batch_tokens))


def _words_of(caller: Caller, name: str, value: object) -> tuple[str, ...]:
    """A list, or one text that is split as a shell would."""
    try:
        words = (
            shlex.split(value)
            if isinstance(value, str)
            else settings.get_texts(caller, f"synthesis.{name}")
        )
    except ValueError as error:
        raise _mistake(caller, f"`synthesis.{name}` has a quote that is not closed") from error
    if not "".join(words).strip(" ,") or "\0" in "".join(words):
        raise _mistake(caller, f"`synthesis.{name}` names nothing. Fill it in, or leave it out")
    return tuple(words)


def _mistake(caller: Caller, message: str) -> RecallError:
    return RecallError(f"in {settings.file_of(caller)}, {message}.")


class SynthesisError(RecallError):
    """`cause` quotes neither history nor the model, and so may be logged. `detail` is redacted."""

    def __init__(self, cause: str, fix: str, detail: str = "") -> None:
        self.cause = cause
        said = f" ({one_line(detail, 300)})" if detail.strip() else ""
        super().__init__(f"{cause}{said}. {fix} These turns are tried again next time.")


def describe(config: Config) -> str:
    return shlex.join(config.command or ("claude", "-p", "--model", config.model))


def ask(caller: Caller, config: Config, quotation: str) -> str:
    request = prompt.request(quotation, with_instructions=bool(config.command))
    command = [caller.expand_home(word) for word in config.command] or [
        *("claude", "-p", "--model", config.model, *_ISOLATION),
        *("--system-prompt", prompt.INSTRUCTIONS),
    ]
    status, answer, complaint = _run(caller, command, request, config.timeout)
    reply = _claude_result(answer)
    answer = str(reply.get("result", "")) if reply else answer
    if status or reply.get("is_error"):
        fix = "Check that it runs." if config.command else "Run `claude` and check its sign-in."
        detail = Redactor(caller).redact_value(answer if reply else complaint or answer)
        raise SynthesisError(f"`{command[0]}` failed with status {status}", fix, detail[-2_000:])
    return answer


def _claude_result(output: str) -> dict[str, object]:
    """Claude Code's envelope, which ends a list of messages if the user has it set to verbose."""
    try:
        value = json.loads(output)
    except (ValueError, RecursionError):
        return {}
    last = value[-1] if isinstance(value, list) and value else value
    return last if isinstance(last, dict) and last.get("type") == "result" else {}


def _run(caller: Caller, command: list[str], request: str, seconds: int) -> tuple[int, str, str]:
    """It runs in an empty folder, so that it picks up no project's files or settings."""
    if "/" in command[0]:
        command = [os.path.join(caller.config_path(), command[0]), *command[1:]]
    with (
        tempfile.TemporaryDirectory(prefix="recall-synthesis-") as folder,
        tempfile.TemporaryFile(dir=caller.data_path()) as source,
        tempfile.TemporaryFile(dir=caller.data_path()) as complaints,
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
                env=caller.environment | {INSIDE_A_RUN: "1"},
                start_new_session=True,
            )
        except OSError as error:
            raise SynthesisError(
                f"cannot run `{command[0]}`: {error.strerror}",
                f"Install it, or set `command` under [synthesis] in {settings.file_of(caller)}.",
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
