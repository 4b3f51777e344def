"""How long agents wait for recall: MCP, the hook, the handoff and watching.

    python bench/agents.py HOME

HOME holds agents' history. Its store is completed first, and one small session is added to it.
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

import apsw
from common import RECALL, bare_python_ms, environment, median_ms, print_table, recall, results

BACKGROUND = {"RECALL_BACKGROUND": "1"}


class Server:
    def __init__(self, home):
        started = time.perf_counter()
        self.process = subprocess.Popen(
            [RECALL, "mcp"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(home, **BACKGROUND),
            cwd=home,
        )
        self.ask("initialize", protocolVersion="2025-11-25")
        self.first_reply_ms = 1000 * (time.perf_counter() - started)

    def ask(self, method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool, **arguments):
        """Milliseconds, and characters in the reply."""
        started = time.perf_counter()
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert not result["isError"], result
        return 1000 * (time.perf_counter() - started), len(result["content"][0]["text"])

    def close(self):
        self.process.communicate()
        return self


def append_prompt(transcript):
    message = {"role": "user", "content": f"benchmark {uuid.uuid4()}"}
    record = {"type": "user", "uuid": str(uuid.uuid4()), "sessionId": transcript.stem}
    with transcript.open("a") as file:
        file.write(json.dumps({**record, "message": message}) + "\n")


def summary(name, calls):
    times, sizes = zip(*calls, strict=True)
    worst = f"slowest {max(times):.0f} ms; at most {max(sizes):,} characters"
    return name, f"{statistics.median(times):.0f} ms", worst


def mcp_rows(home, sample, transcript):
    first = statistics.median(Server(home).close().first_reply_ms for _ in range(11))
    yield "MCP first reply", f"{first:.0f} ms", ""
    server = Server(home)
    yield "tool schemas", f"{len(json.dumps(server.ask('tools/list')['tools'])):,} characters", ""
    yield summary(
        "first search, no background process", [server.call("recall_search", query="a bug")]
    )
    time.sleep(2)  # the background process's own first look at the sources
    queries = [" ".join(session["title"].split()[:6]) or "test" for session in sample]
    yield summary("warm search", [server.call("recall_search", query=q) for q in queries])
    for tool in ("recall_transcript", "recall_related"):
        yield summary(tool, [server.call(tool, session_id=session["id"]) for session in sample])
    after_news = []
    for query in queries[:9]:
        append_prompt(transcript)
        after_news.append(server.call("recall_search", query=query))
    yield summary("search after a new message", after_news)
    server.close()


def cpu_seconds(process):
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def watch_rows(home, transcript):
    process = json.loads(recall(home, "watch", "on", "--json", **BACKGROUND).output)["process"]
    store = apsw.Connection(str(home / ".local/share/recall/history.db"))
    delays = []
    for _ in range(7):
        time.sleep(1.1)
        before = store.execute("SELECT max(id) FROM events").get
        started = time.perf_counter()
        append_prompt(transcript)
        while store.execute("SELECT max(id) FROM events").get == before:
            assert time.perf_counter() - started < 60, "the message was not stored"
            time.sleep(0.01)
        delays.append(time.perf_counter() - started)
    yield (
        "watching: until stored",
        f"{statistics.median(delays):.2f} s",
        f"slowest {max(delays):.2f} s",
    )
    if sys.platform == "linux":
        time.sleep(3)
        before = cpu_seconds(process)
        time.sleep(20)
        yield "watching: idle CPU", f"{(cpu_seconds(process) - before) / 20:.2%}", "over 20 s"


def rows(home, transcript):
    yield "python -c pass", f"{bare_python_ms(home):.0f} ms", ""
    every = results(home, "sessions", "--limit", 100_000)
    sample = every[:: max(1, len(every) // 40)]
    handoffs = [recall(home, "last", "--session", session["id"]) for session in sample]
    yield summary("recall last", [(1000 * run.seconds, len(run.output)) for run in handoffs])
    yield from mcp_rows(home, sample, transcript)
    yield from watch_rows(home, transcript)
    hooks = []
    for _ in range(9):
        hooks.append(recall(home, "hook", stdin='{"hook_event_name": "SessionEnd"}'))
        time.sleep(1)  # the indexing that it started
    yield "recall hook", f"{median_ms(hooks):.0f} ms", ""


def main():
    home = Path(sys.argv[1]).resolve()
    # In a place of its own, so that the agents' folders are not written to.
    transcript = home / "benchmark-claude/projects/benchmark" / f"{uuid.uuid4()}.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    append_prompt(transcript)
    recall(home, "index", "--wait", CLAUDE_CONFIG_DIR=str(home / "benchmark-claude"))
    try:
        print_table(("", "Median", ""), rows(home, transcript))
    finally:
        if process := json.loads(recall(home, "watch", "off", "--json").output)["process"]:
            os.kill(process, signal.SIGTERM)


if __name__ == "__main__":
    main()
