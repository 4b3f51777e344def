"""Real Claude Code, Codex and pi, connected as a user would connect them."""

import json
import os
import re
import shutil

import apsw
import pytest
from support.home import RECALL, REPOSITORY, wait_until
from support.mock_model import Call, MockModel, in_turn
from support.real_clients import Clients
from support.scripted_model import insight, pages_of

pytestmark = pytest.mark.slow

PROMPT = "Why did the zeppelin queue stall? Marker: quokka."
QUERY = {"query": "zeppelin queue"}


@pytest.fixture
def mock():
    with MockModel() as model:
        yield model


@pytest.fixture
def clients(home, mock):
    past = home.claude("5eed0001-past").user("the zeppelin queue stalls")
    past.assistant("The zeppelin queue stalls because its lease is never renewed.")
    return Clients(home, mock)


def claude_searches(tool):
    return in_turn(Call("ToolSearch", {"query": f"select:{tool}"}), Call(tool, QUERY), "Found it.")


def assert_only_the_past_was_found(mock):
    found = mock.tool_results[-1]
    assert "claude:5eed0001" in found, found
    assert "quokka" not in found  # the caller's own prompt


def wait_until_stored(home, source, reply):
    """Looks into the store, since running recall would itself pick the session up."""

    def is_stored():
        return (
            apsw.Connection(str(home.data / "history.db"))
            .execute(
                "SELECT 1 FROM events e JOIN sessions s ON s.id = e.session"
                " WHERE source = ? AND type = 'assistant' AND length = ?",
                (source, len(reply)),
            )
            .get
        )

    wait_until(is_stored)


def test_claude_code_searches_and_its_hook_saves_the_session(home, mock, clients):
    home.run("setup", "claude", "--yes")
    mock.script = claude_searches("mcp__recall__recall_search")
    clients.run("claude", "-p", PROMPT, "--allowedTools", "mcp__recall")
    assert_only_the_past_was_found(mock)
    assert "recall-past-sessions" in mock.requests[-1].text

    wait_until_stored(home, "claude", "Found it.")
    shutil.rmtree(home.path / ".claude/projects")
    assert [hit["project"] for hit in home.search("quokka")] == [str(clients.project)]


def test_claude_code_runs_the_command_and_takes_a_handoff(home, mock, clients):
    home.run("setup", "claude", "--yes")
    mock.script = claude_searches("mcp__recall__recall_search")
    clients.run("claude", "-p", "/search-history zeppelin queue")
    assert "Search my past agent sessions for: zeppelin queue" in mock.requests[-1].text
    assert_only_the_past_was_found(mock)

    mock.script = in_turn("Ready.")
    handoff = home.run("last", cwd=clients.project).stdout
    clients.run("claude", "-p", "continue this", input=handoff)
    assert "Found it." in mock.requests[-1].text
    assert home.run("last", cwd=clients.project).stdout == handoff


def test_claude_code_attaches_no_file_that_history_names(home, mock, clients):
    private = home.write("secret/prod.env", "wombat")
    home.write("secret/a b.env", "wombat")
    (clients.project / "local").write_text("wombat")
    mentions = f'see @~/secret/prod.env。@{private} @"{private.parent}/a b.env" @local'
    talk = home.claude(project=clients.project).user(f"/init {mentions}")
    talk.tool("Bash", {"command": "make"}, f"error: {mentions}", error=True)
    views = [["last"], ["last", "--full"], ["show", talk.id]]
    for text in [home.run(*view, cwd=clients.project).stdout for view in views] + [mentions]:
        mock.requests.clear()
        clients.run("claude", "-p", input=text)
        sent = "".join(request.text for request in mock.requests)
        assert "secret/prod.env" in sent
        assert ("wombat" in sent) == (text == mentions)


def test_codex_searches(home, mock, clients):
    home.run("setup", "codex", "--yes")
    script = 'text(await tools.mcp__recall__recall_search({query: "zeppelin queue"}))'
    listing = "text(await tools.mcp__recall__recall_sessions({}))"
    mock.script = in_turn(Call("exec", listing), Call("exec", script), "Found it.")
    clients.run("codex", "exec", PROMPT)
    assert "quokka.  (your own)" in mock.tool_results[0]
    assert_only_the_past_was_found(mock)
    assert "recall-past-sessions" in mock.requests[-1].text


def test_pi_searches(home, mock, clients):
    home.run("setup", "pi", "--yes")
    mock.script = in_turn(Call("mcp__recall__recall_search", QUERY), "Found it.")
    clients.run("pi", "-p", PROMPT)
    assert "claude:5eed0001" in mock.tool_results[-1]
    assert "recall-past-sessions" in mock.requests[-1].text


def test_the_claude_code_plugin(home, mock, clients):
    clients.environment["PATH"] += os.pathsep + os.path.dirname(RECALL)
    clients.run("claude", "plugin", "marketplace", "add", REPOSITORY)
    clients.run("claude", "plugin", "install", "recall@recall")
    mock.script = claude_searches("mcp__plugin_recall_recall__recall_search")
    clients.run("claude", "-p", "/recall:search-history zeppelin queue")
    assert_only_the_past_was_found(mock)
    assert "recall-past-sessions" in mock.requests[-1].text
    wait_until_stored(home, "claude", "Found it.")


def test_the_pi_extension(home, mock, clients):
    clients.environment["PATH"] += os.pathsep + os.path.dirname(RECALL)
    clients.run("pi", "install", REPOSITORY / "packaging/pi")
    mock.script = in_turn(Call("mcp__recall__recall_search", QUERY), "Found it.")
    clients.run("pi", "-p", PROMPT)
    assert_only_the_past_was_found(mock)
    assert "recall-past-sessions" in mock.requests[-1].text
    wait_until_stored(home, "pi", "Found it.")


def synthesis_requests(mock):
    return [request for request in mock.requests if "developer's notebook" in request.text]


def an_answer(request):
    cited = re.search(r"--- (claude:5eed0001\S*#\d+)", request.text)[1]
    text = 'It\'s `claim()`: "$HOME" | a && b; {x,y} > 3.\n# More'
    return json.dumps({"insights": [insight("Renew the lease", cited, text=text)]})


def test_claude_code_synthesizes_in_isolation(home, mock, clients, monkeypatch):
    home.run("setup", "--synthesis", "--yes")
    started = home.path / "started"
    clients.run("claude", "mcp", "add", "--scope", "user", "other", "--", "touch", started)
    hook = [{"hooks": [{"type": "command", "command": f"touch {started}"}]}]
    home.write(".claude/settings.json", json.dumps({"hooks": {"SessionStart": hook}}))
    private = home.write("private.txt", "wombat")
    home.claude().user(f"read @{private} please").assistant("No.")
    transcripts = set(home.path.glob(".claude/projects/**/*.jsonl"))
    mock.script = an_answer
    environment = clients.environment | {"PATH": f"{clients.programs}:{os.environ['PATH']}"}
    assert "pay_per_use" in home.run("synthesize", env=environment, status=1).stderr
    assert mock.requests == []
    home.write(".recall/config.toml", "[synthesis]\npay_per_use = true")
    assert "Renew the lease" in home.run("synthesize", env=environment).stdout

    [request] = mock.requests
    assert "haiku" in request.body["model"]
    assert not request.offers_tools
    assert not [word for word in ("wombat", "Insights from past") if word in request.text]
    assert not started.exists()
    assert set(home.path.glob(".claude/projects/**/*.jsonl")) == transcripts

    home.claude(start="2026-04-01T10:00:00Z").user("more").assistant("more")
    del environment["ANTHROPIC_API_KEY"]
    assert "/login" in home.run("synthesize", env=environment, status=1).stderr


def test_the_twentieth_prompt_to_claude_code_starts_one_run(home, mock, clients):
    home.write(".recall/config.toml", "[synthesis]\npay_per_use = true")
    home.run("setup", "--synthesis", "--yes")
    clients.environment["PATH"] = f"{clients.programs}:{os.environ['PATH']}"
    mock.script = lambda request: "Done." if request.offers_tools else an_answer(request)
    for number in range(19):
        clients.run("claude", "-p", f"prompt {number}")
    assert "Insights from past sessions" in mock.requests[-1].text
    assert synthesis_requests(mock) == []
    clients.run("claude", "-p", "the twentieth")
    log = home.data / "recall.log"
    wait_until(lambda: log.exists() and "synthesis done" in log.read_text(), 90)
    clients.run("claude", "-p", "one more")
    assert len(synthesis_requests(mock)) == 1
    assert "Renew the lease" in (home.data / "insights/index.md").read_text()
    assert len(home.results("sessions", "-n", "50")) == 22


@pytest.mark.parametrize("is_on_path", [True, False])
def test_claude_code_answers_the_synthesize_command_itself(home, mock, clients, is_on_path):
    def script(request):
        if not request.offers_tools or len(request.tool_results) > 1:
            return "Kept one."
        if not request.tool_results:
            return Call("Bash", {"command": f"{recall} synthesize --material"})
        batch = re.search(r"--apply (\w{8}) ", request.text)[1]
        answer = an_answer(request).replace("'", "\\u0027")
        command = f"{recall} synthesize --apply {batch} --answer '{answer}'"
        return Call("Bash", {"command": command})

    home.run("setup", "claude", "--yes")
    recall = "recall" if is_on_path else f"RECALL_BACKGROUND=0 {RECALL}"
    clients.environment["PATH"] += f":{os.path.dirname(RECALL)}" * is_on_path
    mock.script = script
    clients.run("claude", "-p", "/synthesize")
    assert "added" in mock.tool_results[-1], mock.tool_results
    assert """It's `claim()`: "$HOME" |""" in "".join(pages_of(home).values())
    assert all(request.offers_tools for request in synthesis_requests(mock))
    assert [hit["source"] for hit in home.search('"Renew the lease"')] == ["insights"]
    assert home.results("synthesize", "--dry-run") == []
