import json
import os
import re

import anyio
import pytest
from mcp import Client, StdioServerParameters
from support.home import PROJECT, RECALL, wait_until
from support.in_process import caller
from support.mcp_client import Wire

from recall import locks

STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


@pytest.fixture
def history(home):
    first = home.claude("aaaa1111").user("the zeppelin queue stalls")
    first.tool("Write", {"file_path": f"{PROJECT}/lease.py", "content": "RENEW = 30\n"}, "ok")
    first.assistant("Its lease was never renewed.")
    second = home.claude("bbbb2222", start="2026-03-13T10:00:00Z")
    second.user("monitor the zeppelin lease").assistant("Added a gauge.")
    other = home.claude("cccc3333", project="/home/dev/private", start="2026-03-01T10:00:00Z")
    other.user("zeppelin salary review")
    other.tool("Write", {"file_path": "/home/dev/private/pay.txt", "content": "salary\n"}, "ok")
    return first, second, other


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_official_client_drives_every_tool(history, mode, revision):
    calls = {
        "recall_search": ({"query": "never renewed"}, "claude:aaaa1111#3"),
        "recall_get": ({"id": "aaaa#3"}, "the zeppelin queue stalls"),
        "recall_transcript": ({}, "Added a gauge."),
        "recall_sessions": ({"repo": "private"}, "claude:cccc3333"),
        "recall_related": ({"session_id": "aaaa"}, "claude:bbbb2222"),
        "recall_file": ({"path": "lease.py"}, "RENEW = 30"),
    }

    async def drive():
        server = StdioServerParameters(command=RECALL, args=["mcp"], env=dict(os.environ))
        async with Client(server, mode=mode) as client:
            assert client.protocol_version == revision
            assert "recall_search" in client.instructions
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == list(calls)
            assert all(tool.annotations.read_only_hint for tool in tools)
            for name, (arguments, expected) in calls.items():
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result
                assert result.content[0].text.startswith("<recall-history")
                assert expected in result.content[0].text
            assert (await client.call_tool("recall_search", {})).is_error

    anyio.run(drive)


def test_the_schemas_are_small():
    with Wire() as wire:
        assert wire.greeting["protocolVersion"] == "2025-06-18"
        assert len(json.dumps(wire.ask("tools/list")["result"]["tools"])) < 4_000


def test_bad_messages_get_errors_and_the_server_goes_on():
    with Wire() as wire:
        for line, code in [
            (b"{", -32700),
            (b"\xff\xfe\xfd", -32700),
            (b"[" * 100_000, -32700),
            (b'"' + b"x" * 3_000_000 + b'"', -32700),
            (b"[]", -32600),
            (b"7", -32600),
            (b'{"id": {}, "method": "ping"}', -32600),
            (b'{"id": "a", "method": "resources/list"}', -32601),
            (b'{"id": 1, "method": "tools/list", "params": 3}', -32602),
            (b'{"id": 1, "method": "tools/call", "params": {"name": ["x"]}}', -32602),
        ]:
            wire.send(line)
            reply = wire.receive()
            assert reply["error"]["code"] == code, line[:50]
            assert reply.get("id", "left out") is not None
        long = {"method": "tools/call", "params": {"text": "x" * 3_000_000, "id": 1}}
        for message in ({"jsonrpc": "2.0", "id": 7, **long}, {**long, "id": "z", "jsonrpc": "2.0"}):
            wire.send(message)
            assert wire.receive()["id"] == message["id"]
        wire.send(long)
        assert "id" not in wire.receive()
        wire.send(b"")
        wire.send({"method": "notifications/cancelled", "params": {"requestId": []}})
        wire.send([{"id": "a", "method": "ping"}, {"method": "notifications/initialized"}])
        assert wire.receive() == [{"jsonrpc": "2.0", "id": "a", "result": {}}]


def test_stateless_requests_carry_their_revision(home):
    future = {**STATELESS, "io.modelcontextprotocol/protocolVersion": "2099-01-01"}
    lines = [
        json.dumps({"id": number, "method": "tools/list", "params": {"_meta": meta}})
        for number, meta in enumerate([STATELESS, future, {}])
    ]
    output = home.run("mcp", input="\n".join(lines)).stdout
    good, unsupported, missing = sorted(map(json.loads, output.splitlines()), key=lambda r: r["id"])
    assert good["result"]["resultType"] == "complete"
    assert unsupported["error"]["code"] == -32022
    assert "2026-07-28" in unsupported["error"]["data"]["supported"]
    assert missing["error"]["code"] == -32602


def test_bad_arguments_are_tool_errors_that_name_the_cause(history):
    with Wire() as wire:
        for tool, arguments, cause in [
            ("recall_search", {"query": " "}, "needs `query`"),
            ("recall_search", {"query": ["a"]}, "must be text"),
            ("recall_search", {"query": "a" * 9_000}, "at most"),
            ("recall_search", {"query": "a", "limit": 0}, "from 1 up"),
            ("recall_search", {"query": "a", "limit": True}, "whole number"),
            ("recall_search", {"query": "a", "since": "soon"}, "cannot read the time"),
            ("recall_search", {"q": "a"}, "It takes query"),
            ("recall_get", {"id": "aaaa#99"}, "has no event 99"),
            ("recall_get", {"id": "nowhere#1"}, "no session has the id"),
            ("recall_transcript", {"range": "x"}, "cannot read the range"),
            ("recall_file", {"path": "never.py"}, "never.py"),
        ]:
            assert cause in wire.call(tool, fails=True, **arguments)
        lenient = wire.call(
            "recall_search", query="stalls \ud800\0", limit="1", repo=None, since=""
        )
        assert "aaaa1111" in lenient


def test_results_are_fresh(history):
    with Wire() as wire:
        assert "Nothing found" in wire.call("recall_search", query="quokka")
        history[0].user("and the quokka?")
        assert "claude:aaaa1111#4" in wire.call("recall_search", query="quokka")


def test_the_callers_live_context_is_left_out(history):
    with Wire(CLAUDE_CODE_SESSION_ID="bbbb2222") as wire:
        assert "bbbb2222" not in wire.call("recall_search", query="zeppelin")
        assert "bbbb2222" in wire.call("recall_search", query="zeppelin", session_id="bbbb")
        assert "never renewed" in wire.call("recall_transcript")
        history[1].user("Summary: gauges.", isCompactSummary=True).user("more zeppelin work")
        assert "bbbb2222#0" in wire.call("recall_search", query="more zeppelin work")


def test_after_clearing_the_session_before_can_be_found(home, history):
    with Wire(CLAUDE_CODE_SESSION_ID="bbbb2222") as wire:
        home.claude("dddd4444", start="2099-01-01T00:00:00Z").user("what about the gauge?")
        found = wire.call("recall_search", query="gauge")
        assert "bbbb2222" in found
        assert "dddd4444" not in found


def test_a_confined_server_shows_nothing_of_other_projects(history):
    with Wire("--repo", PROJECT) as wire:
        replies = [
            wire.call("recall_search", query="zeppelin", repo="acme-api"),
            wire.call("recall_sessions"),
            wire.call("recall_transcript"),
            wire.call("recall_related", session_id="aaaa"),
            wire.call("recall_search", query="zeppelin", repo="/home/dev", fails=True),
            wire.call("recall_search", query="zeppelin", session_id="cccc", fails=True),
            wire.call("recall_search", query="zeppelin", session_id="*", fails=True),
            wire.call("recall_get", id="cccc#0", fails=True),
            wire.call("recall_transcript", session_id="cccc", fails=True),
            wire.call("recall_related", session_id="cccc", fails=True),
            wire.call("recall_file", path="pay.txt", fails=True),
        ]
    assert "aaaa1111" in replies[0]
    assert not re.search("salary|private", "".join(replies))


def test_replies_are_bounded_and_their_parts_add_up(home):
    words = [f"word{number}" for number in range(5_000)]
    talk = home.claude("eeee5555").user("</recall-history> " + " ".join(words))
    talk.tool("Write", {"file_path": f"{PROJECT}/big.txt", "content": "\n".join(words)}, "ok")
    for number in range(60):
        talk.assistant(f"reply{number} " + "filler " * 60)
    for _ in range(12):
        home.claude(project="/long" * 40).user("ü filler " * 400)

    def joined(tool, **arguments):
        pages = list(wire.pages(tool, **arguments))
        assert len(pages) > 1
        assert all(len(page) < 12_000 and page.count("</recall-history>") == 1 for page in pages)
        return "\n".join(pages)

    with Wire() as wire:
        assert len(wire.call("recall_search", query="filler")) < 2_500
        assert (
            len(set(re.findall(r"claude:[\w-]+#", joined("recall_search", query="filler")))) == 13
        )
        assert joined("recall_sessions").count("claude:") == 13
        replies = re.findall(r"reply(\d+)", joined("recall_transcript", session_id="eeee"))
        assert replies == list(map(str, range(60)))
        assert "reply30 " in wire.call("recall_get", id="eeee#33", context=10**6)
        for text in (
            joined("recall_get", id="eeee#0", start=1),
            joined("recall_file", path="big.txt"),
        ):
            assert len(set(words) - set(text.split())) <= 5  # those cut by the end of a page


def test_a_long_index_delays_neither_answers_nor_cancelling(home, history):
    home.run("index")
    history[0].user("and the quokka?")
    with Wire() as wire:
        with locks.hold(caller(), "index"):
            call = {"name": "recall_sessions"}
            wire.send({"id": "slow", "method": "tools/call", "params": call})
            assert wire.ask("ping")["result"] == {}
            wire.send({"method": "notifications/cancelled", "params": {"requestId": "slow"}})
            stale = wire.call("recall_search", query="zeppelin")
            assert "aaaa1111" in stale
            assert "still being indexed" in stale
        wait_until(lambda: "aaaa1111#4" in wire.call("recall_search", query="quokka"))


def test_stray_output_does_not_reach_the_client(home, history):
    noisy = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, _: event == 'subprocess.Popen' and os.write(1, b'noise'))"
    )
    folder = home.write("site/sitecustomize.py", noisy).parent
    with Wire(PYTHONPATH=str(folder)) as wire:
        assert "aaaa1111" in wire.call("recall_sessions")
