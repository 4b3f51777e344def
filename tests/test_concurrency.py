"""Many processes at once, and what each of them touches."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support.disk import query, snapshot, texts, traces
from support.home import RECALL, wait_until
from support.proofs import effort

SECRET = "u4Kd9Qw2Zr7Xb5Mn8Lc3Vt6Hy1Pj0SfGe2Wa"


def mcp_input(*calls):
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t"}}
    requests = [("initialize", greeting)]
    requests += [("tools/call", {"name": name, "arguments": given}) for name, given in calls]
    return [
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate(requests)
    ]


def start(command, lines=()):
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    process.stdin.writelines(lines)
    process.stdin.flush()
    return process


def finish(process, answers=0):
    """All that it printed. An MCP server's answers are awaited before its input is closed."""
    said = "".join(process.stdout.readline() for _ in range(answers))
    said += "".join(process.communicate(timeout=120))
    assert process.returncode == 0, said
    return said


def processes_of(home):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"HOME={home.path}\0".encode() in path.read_bytes():
                found.append(path.parent.name)
        except OSError:
            continue
    return found


@pytest.mark.skipif(not os.path.exists("/proc/self/environ"), reason="needs /proc")
@pytest.mark.parametrize("attempt", range(effort(1, 10)))
def test_indexers_hooks_and_servers_start_together_while_files_grow(home, attempt):
    sessions = [home.claude().user("question 0") for _ in range(3)]
    search = mcp_input(("recall_search", {"query": "question"}))
    each = effort(3, 8)
    servers = [start([RECALL, "mcp"], search) for _ in range(each)]
    others = [start([RECALL, "hook"], ["{}"]) for _ in range(each)]
    others += [start([RECALL, "index"]) for _ in range(each)]
    others += [start([RECALL, "export", "--to", "backup"])]
    count = 1
    while any(process.poll() is None for process in others):
        for session in sessions:
            line = session.line("user", f"question {count}")
            session.append(line[:50]).append(line[50:])
        count += 1
        time.sleep(0.02)
    said = "".join([*(finish(server, 2) for server in servers), *map(finish, others)])
    wait_until(lambda: not processes_of(home))

    log = home.data / "recall.log"
    said += log.read_text() if log.exists() else ""
    assert not re.search(r'locked|busy|Error\b(?!": ?false)|Traceback|"error"', said), said
    for session in sessions:
        assert texts(home, session.id) == [f"question {number}" for number in range(count)]
    assert snapshot(home)[1][0] == (3 * count,)
    stated, held = "SELECT total(events) FROM sessions", "SELECT count(*) FROM events"
    assert query(home.path / "backup", stated) == query(home.path / "backup", held)


def test_no_command_or_tool_shows_a_planted_secret(home):
    token, path = "ghp" + "_" + SECRET, "/home/dev/acme-api/settings.py"
    session = home.claude().user(f"wombat {token}").assistant(f"Bearer {SECRET}")
    session.tool("Write", {"file_path": path, "content": f'wombat = "{token}"\n'}, "written")
    session.tool("Bash", {"command": f"login --token {SECRET}"}, f"Error: {token}", error=True)
    commands = [
        ("wombat", "--mode=keyword"), ("sessions",), ("show", session.id, "--full"), ("last",),
        ("timeline",), ("conversation",), ("history",), ("errors",), ("diffs",), ("file", path),
        ("reconstruct", path), ("doctor",), ("export", "--to", home.data / "backup"),
    ]  # fmt: skip
    said = "".join((done := home.run(*words)).stdout + done.stderr for words in commands)
    calls = mcp_input(
        ("recall_search", {"query": "wombat"}),
        ("recall_get", {"id": f"{session.id}#0"}),
        ("recall_transcript", {"session_id": session.id}),
        ("recall_sessions", {}),
        ("recall_file", {"path": path}),
    )
    replies = finish(start([RECALL, "mcp"], calls), len(calls))
    assert "REDACTED" in said and "REDACTED" in replies
    assert SECRET[:10].lower() not in (said + replies).lower() + traces(home.data)


CHANGES = re.compile(
    r"^(?:creat|mkdir|rename|unlink|rmdir|link|symlink|f?chmod|f?chown|truncate|utime|mknod)"
    r"|O_WRONLY|O_RDWR|O_CREAT"
)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_nothing_opens_a_network_socket_or_writes_outside_the_store(home, model, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for sample in ("claude", "codex", "opencode"):
        home.copy_sample(sample)
    folder = home.path.parent / "calls"
    folder.mkdir()
    traced = ["strace", "-ff", "-qq", "-y", "--seccomp-bpf", "-e", "trace=%file,%network"]
    traced += ["-o", folder / "of", RECALL]
    search = mcp_input(("recall_search", {"query": "too many requests"}))
    finish(start([*traced, "index", "--wait"]))
    assert "claude:" in finish(start([*traced, "too", "many", "requests"]))
    assert "claude:" in finish(start([*traced, "mcp"], search), 2)
    finish(start([*traced, "purge", "--text", "burst", "--yes"]))

    calls = [line for path in folder.iterdir() for line in path.read_text().splitlines()]
    assert not [call for call in calls if call.startswith("socket(") and "AF_UNIX" not in call]
    changes = [call for call in calls if CHANGES.search(call) and " = -1 " not in call]
    targets = {path for call in changes for path in re.findall('"([^"]+)"', call)}
    assert str(home.data / "history.db") in targets
    assert {path for path in targets if not path.startswith(str(home.data))} <= {os.devnull}
