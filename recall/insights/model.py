"""The user's own model: its settings under [synthesis], and calling it through stdin and stdout."""

import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

from recall import settings
from recall.caller import Caller
from recall.errors import RecallError
from recall.filters import source_name
from recall.insights import billing, prompt
from recall.insights.trigger import INSIDE_A_RUN
from recall.privacy.redaction import Redactor
from recall.text import one_line, sanitise

LONGEST_ANSWER = 1 << 20
# No tools, hooks, MCP servers or CLAUDE.md, and no transcript. The user's sign-in still works.
_ISOLATION = ("--safe-mode", "--tools", "", "--no-session-persistence", "--output-format", "json")

# By what Claude Code says: the cause, and the fix. The first that fits counts.
_FAILURES = {
    r"unknown option": ("is too old", "Run `claude update`: 2.1.169 or later is needed."),
    r"credit|billing": ("has no credit left", "Add some to the account that it uses."),
    r"too long": ("got too much text", "Lower `batch_tokens` under [synthesis]."),
    r"\b429\b|\blimit\b": ("has reached a usage limit", "Try again when that resets."),
    r"log(?:ged)? ?in|authenticat|api key": (
        "is not signed in",
        "Run `claude` and check its sign-in.",
    ),
    r"selected model": ("cannot use the model", "Set another `model` under [synthesis]."),
    r"connect|timed out": ("cannot reach its service", "Check the network and any proxy."),
    r"overloaded|error: 5\d\d": ("met a fault in its service", "Try again later."),
}
_LINGER = 1.0  # seconds for which output may go on after the command has ended

_LEAST = {"timeout": 1, "daily_runs": 0, "session_tokens": 200, "batch_tokens": 1_000}


class Config(NamedTuple):
    command: tuple[str, ...] = ()  # none means Claude Code
    model: str = "haiku"
    sources: tuple[str, ...] = ("claude",)
    timeout: int = 300  # seconds, for one call
    daily_runs: int = 5
    session_tokens: int = 6_000
    batch_tokens: int = 32_000
    pay_per_use: bool = False  # whether Claude Code may bill a key or a cloud provider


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
    plain = ("model", "pay_per_use", *_LEAST)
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


def credential(caller: Caller, config: Config) -> billing.Credential:
    if _is_claude(config):
        return billing.of_claude(caller, config.pay_per_use)
    return billing.of_other_command(caller)


def _is_claude(config: Config) -> bool:
    words = config.command
    is_printing = "-p" in words or "--print" in words
    return not words or (is_printing and "claude" in map(os.path.basename, words))


def ask(caller: Caller, config: Config, quotation: str) -> str:
    _, withheld, unapproved = credential(caller, config)
    approval = f"set `pay_per_use = true` under [synthesis] in {settings.file_of(caller)}."
    if unapproved:
        raise SynthesisError(
            f"nothing was sent, since Claude Code would bill {unapproved}",
            f"To allow that, {approval}",
        )
    request = prompt.request(quotation, with_instructions=bool(config.command))
    command = _command(caller, config)
    environment = {n: value for n, value in caller.environment.items() if n not in withheld}
    status, answer, complaint = _run(caller, command, environment, request, config.timeout)
    reply = _claude_result(answer)
    answer = str(reply.get("result") or reply.get("errors") or "") if reply else answer
    if not (status or reply.get("is_error")):
        return answer
    said = Redactor(caller).redact_value(sanitise(answer if reply else complaint or answer))
    # The reason comes last, after any progress display.
    detail = " ".join(said.split())[-290:]
    cause, fix = _explain(status, detail if _is_claude(config) else "")
    if withheld and "sign-in" in fix:
        fix += f" Or, to bill {' and '.join(withheld)}, {approval}"
    raise SynthesisError(f"`{command[0]}` {cause}", fix, detail)


def _command(caller: Caller, config: Config) -> list[str]:
    words = [caller.expand_home(word) for word in config.command] or [
        *("claude", "-p", "--model", config.model, *_ISOLATION),
        *("--system-prompt", prompt.INSTRUCTIONS),
    ]
    # Ollama wraps lines even into a pipe, and repeats parts of words as it does.
    if [os.path.basename(words[0]), *words[1:2]] == ["ollama", "run"]:
        words += [] if "--nowordwrap" in words else ["--nowordwrap"]
    return words


def _explain(status: int, claude_said: str) -> tuple[str, str]:
    for pattern, explanation in _FAILURES.items():
        if re.search(pattern, claude_said, re.IGNORECASE):
            return explanation
    cause = f"was ended by signal {-status}" if status < 0 else f"failed with status {status}"
    return cause if status else "reported an error", "Check that it runs by itself."


def _claude_result(output: str) -> dict[str, object]:
    """Claude Code's envelope, which ends a list of messages if the user has it set to verbose."""
    try:
        value = json.loads(output)
    except (ValueError, RecursionError):
        return {}
    last = value[-1] if isinstance(value, list) and value else value
    return last if isinstance(last, dict) and last.get("type") == "result" else {}


def _run(
    caller: Caller, command: list[str], environment: dict[str, str], request: str, seconds: int
) -> tuple[int, str, str]:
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
                env=environment | {INSIDE_A_RUN: "1"},
                start_new_session=True,
            )
        except OSError as error:
            raise SynthesisError(
                f"cannot run `{command[0]}`: {error.strerror}",
                f"Install it, or set `command` under [synthesis] in {settings.file_of(caller)}.",
            ) from error
        with process:
            try:
                deadline = time.monotonic() + seconds
                answer = _read_until(process, deadline)
                status = process.wait(max(0, deadline - time.monotonic()))
            except (TimeoutError, subprocess.TimeoutExpired) as error:
                raise SynthesisError(
                    f"`{command[0]}` gave no answer in {seconds} s",
                    "Raise `timeout` or lower `batch_tokens` under [synthesis].",
                ) from error
            finally:
                if sys.exception():
                    _kill_group(process)
        complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - 2_000))
        return status, answer.decode(errors="replace"), complaints.read().decode(errors="replace")


def _read_until(process: "subprocess.Popen[bytes]", deadline: float) -> bytes:
    """Up to the end of the output, or of the command: a child of it may hold the pipe open."""
    assert process.stdout
    data, has_ended = bytearray(), False
    while len(data) <= LONGEST_ANSWER:
        if not has_ended and process.poll() is not None and (data or process.returncode):
            has_ended, deadline = True, time.monotonic() + _LINGER
        if time.monotonic() > deadline:
            _kill_group(process)
            if has_ended:
                return bytes(data)
            raise TimeoutError
        if select.select([process.stdout], [], [], 0.1)[0]:
            if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                return bytes(data)
            data += chunk
    raise SynthesisError("the model's answer is over 1 MB", "Try another model.")


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
