"""The sources for which there are only constructed files."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest
from support.agent_databases import connect
from support.home import PROJECT, SAMPLES


def told(home, session):
    return [(event["type"], event["text"]) for event in home.events(session)]


def listed(home, source):
    return home.results("sessions", "--all", "--source", source)


def jsonl(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def git(folder, *words):
    identity = ("-c", "user.name=Dev", "-c", "user.email=dev@example.com")
    subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True)


def test_copilot(home):
    call = {"toolCallId": "1", "name": "bash", "arguments": '{"command": "make"}'}
    events = [
        ("session.start", {"sessionId": "s1", "context": {"cwd": PROJECT}}),
        ("user.message", {"content": "a skill's text", "source": "skill-pdf"}),
        ("user.message", {"content": "build it"}),
        ("assistant.message", {"content": "ok", "reasoningText": "hm", "toolRequests": [call]}),
        ("tool.execution_start", {**call, "toolName": "bash"}),
        ("tool.execution_complete", {**call, "success": False, "result": {"content": "no rule"}}),
    ]
    records = [{"type": t, "timestamp": "2026-03-01T10:00:00Z", "data": d} for t, d in events]
    home.write(".copilot/session-state/s1/events.jsonl", jsonl(*records))
    shown = home.json("show", "copilot:s1", "--full")
    assert shown["session"]["project"] == PROJECT
    assert [(e["type"], e["text"], e["error"]) for e in shown["results"]] == [
        ("user", "build it", False),
        ("thinking", "hm", False),
        ("assistant", "ok", False),
        ("tool_call", "make", False),
        ("tool_result", "no rule", True),
    ]


def test_cline_and_roo(home):
    said = [("text", "fix it"), ("api_req_started", "{}"), ("text", "looking")]
    said += [("tool", '{"tool": "readFile", "path": "a.py"}'), ("user_feedback", "thanks")]
    messages = json.dumps([{"ts": 1e12, "type": "say", "say": k, "text": t} for k, t in said])
    cline = ".config/Code/User/globalStorage/saoudrizwan.claude-dev"
    roo = "Library/Application Support/Cursor/User/globalStorage/rooveterinaryinc.roo-cline"
    home.write(f"{cline}/tasks/1/ui_messages.json", messages)
    item = {"id": "1", "task": "fix it", "cwdOnTaskInitialization": "/a"}
    home.write(f"{cline}/state/taskHistory.json", json.dumps([item]))
    home.write(f"{roo}/tasks/2/ui_messages.json", messages)
    home.write(f"{roo}/tasks/2/history_item.json", '{"task": "fix it", "workspace": "/b"}')
    found = {s["id"]: s["project"] for s in home.results("sessions")}
    assert found == {"cline:1": "/a", "roo:2": "/b"}
    assert told(home, "cline:1") == told(home, "roo:2")
    assert told(home, "roo:2") == [
        ("user", "fix it"),
        ("assistant", "looking"),
        ("tool_call", "a.py"),
        ("user", "thanks"),
    ]


def test_goose(home):
    db = connect(home.path / ".local/share/goose/sessions/sessions.db")
    db.executescript(
        "CREATE TABLE sessions (id, working_dir, created_at, updated_at);"
        "CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content_json,"
        " created_timestamp); INSERT INTO sessions VALUES ('20260301_1', '/a', 0, 0)"
    )
    request = {"value": {"name": "developer__shell", "arguments": {"command": "ls"}}}
    outcome = {"status": "success", "value": [{"text": "a.py"}, {"text": "a.py"}]}
    for role, block in (
        ("user", {"type": "text", "text": "list them"}),
        ("assistant", {"type": "toolRequest", "id": "1", "toolCall": request}),
        ("user", {"type": "toolResponse", "id": "1", "toolResult": outcome}),
    ):
        row = (role, json.dumps([block]))
        db.execute("INSERT INTO messages VALUES (NULL, '20260301_1', ?, ?, 1772359200)", row)
    db.execute(
        "UPDATE messages SET content_json = replace(content_json, 'them', CAST(x'e9' AS TEXT))"
    )
    assert told(home, "goose:20260301_1") == [
        ("user", "list \ufffd"),
        ("tool_call", "ls"),
        ("tool_result", "a.py"),
    ]
    assert listed(home, "goose")[0]["started"].startswith("2026-03-01T10:00")


def test_aider_and_instructions_are_found_in_known_projects(home):
    log = (
        "\n# aider chat started at 2026-03-01 10:00:00\n\n> Aider v0.86  \n\n#### add a flag  \n"
        "#### and test it  \n\nDone:\n```\n#### not a prompt\n```\n\n> Applied edit to a.py  \n"
        "\n# aider chat started at 2026-03-02 10:00:00\n\n> Aider v0.86  \n"
    )
    home.write("app/.aider.chat.history.md", log)
    rules = home.write(
        "app/AGENTS.md", "# Rules\n## Tabs\nNo tabs.\n```\n# code\n```\n## Git\nRebase."
    )
    (home.path / "app/CLAUDE.md").symlink_to(home.write(".ssh/key", "private"))
    assert home.results("sessions", "--all") == []

    home.claude(project=home.path / "app").user("hello")
    (run,) = listed(home, "aider")
    assert told(home, run["id"]) == [
        ("user", "add a flag\nand test it"),
        ("assistant", "Done:\n```\n#### not a prompt\n```"),
        ("tool_result", "Applied edit to a.py"),
    ]
    rules.write_text(rules.read_text() + "\n## Docs\nShort.")
    (memory,) = home.results("sessions", "--kind", "memory")
    assert memory["project"] == str(home.path / "app")
    assert [text for _, text in told(home, memory["id"])] == [
        "# Rules\n## Tabs\nNo tabs.\n```\n# code\n```",
        "## Git\nRebase.",
        "## Docs\nShort.",
    ]


def test_claudes_memory_and_the_prompts_of_deleted_transcripts(home):
    home.copy_sample("claude")
    name = "7dc04e97-ba38-41b8-8e75-afbdd320e025"
    transcript = next(home.path.rglob(f"{name}.jsonl"))
    aside = shutil.move(transcript, home.path / "aside")
    (hit,) = home.search("Fridays", "--kind", "memory", "-n", 1)
    assert hit["project"] == PROJECT
    assert [hit["session"] for hit in home.search("pelican")] == [f"claude:{name}"]
    shown = home.json("show", name)
    assert {event["type"] for event in shown["results"] if not event["tool"]} == {"user"}
    assert shown["session"]["resume"] is None

    shutil.move(aside, transcript)
    shown = home.json("show", name, "--full")
    prompts = [event["text"] for event in shown["results"] if event["type"] == "user"]
    assert len(prompts) == len(set(prompts)) < len(shown["results"])
    assert shown["session"]["resume"]


def test_obsidian(home):
    vault = home.path / "My Vault"
    home.write(
        ".config/obsidian/obsidian.json", json.dumps({"vaults": {"1": {"path": str(vault)}}})
    )
    note = "\ufeff---\r\ntitle: 'Sea cows'\r\ntags:\r\n  - sirenia\r\n---\r\nThey graze.\r\n"
    path = home.write("My Vault/a b.md", note)
    home.write("My Vault/.trash/old.md", "They graze.")
    assert home.search("graze") == []
    assert "obsidian.json" in home.run("plugin", "install", "obsidian").stdout
    (found,) = listed(home, "obsidian")
    assert (found["title"], found["kind"], found["project"]) == ("Sea cows", "note", str(vault))
    opening = home.run("resume", found["id"], "--print").stdout
    assert "open 'obsidian://open?path=" in opening and "%2FMy%20Vault%2Fa%20b.md" in opening
    assert [hit["line"] for hit in home.search("graze")] == [6]
    assert home.search("sirenia")
    os.utime(path, (2e9, 2e9))
    assert home.json("index")["events_added"] == 0


def test_git(home):
    for name in ("known", "more/deep"):
        home.write(f"{name}/src/é a.py", "")
        git(home.path / name, "init")
        git(home.path / name, "add", ".")
        git(home.path / name, "commit", "-m", f"Start {name}\n\nBecause of walruses.")
    home.claude(project=home.path / "known/src").user("hello")
    home.run("sources", "add", "git", "--dir", "more")
    (commit,) = listed(home, "git")
    assert (commit["kind"], commit["project"]) == ("commit", str(home.path / "more/deep"))
    text = "Start more/deep\n\nBecause of walruses.\n\nAuthor: Dev\nsrc/é a.py"
    assert told(home, commit["id"]) == [("commit", text)]

    home.run("sources", "add", "git")
    git(home.path / "known", "checkout", "-b", "feature/x")
    git(home.path / "known", "commit", "--allow-empty", "--allow-empty-message", "-m", "")
    git(home.path / "known", "commit", "--allow-empty", "-m", "Narwhal")
    assert [hit["title"] for hit in home.search("narwhal")] == ["Narwhal"]
    assert len(listed(home, "git")) == 4


def clone_of_four_commits(home, option):
    origin = home.write("origin/0.txt", "").parent
    git(origin, "init")
    git(origin, "config", "uploadpack.allowFilter", "true")
    for number in range(4):
        home.write(f"origin/{number}.txt", "")
        git(origin, "add", ".")
        git(origin, "commit", "-m", f"Step {number}\n\nwalrus")
    git(home.path, "clone", option, origin.as_uri(), "clone")
    return home.path / "clone"


def test_git_reads_what_a_shallow_clone_gains(home):
    clone = clone_of_four_commits(home, "--depth=1")
    home.run("sources", "add", "git", "--dir", clone)
    home.run("purge", "--session", listed(home, "git")[0]["id"], "--yes")
    for option, steps in (("--deepen=1", "2"), ("--unshallow", "012")):
        git(clone, "fetch", option)
        assert sorted(hit["title"][-1] for hit in home.search("walrus")) == list(steps)


def test_git_reads_a_treeless_clone_without_fetching(home):
    clone = clone_of_four_commits(home, "--filter=tree:0")
    home.write("clone/own.txt", "")
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Mine")
    packs = sorted(clone.glob(".git/objects/pack/*"))
    home.run("sources", "add", "git", "--dir", clone)
    home.run("index")
    assert len(home.search("walrus")) == 4
    [own] = home.search('"own.txt"')
    assert told(home, own["session"]) == [("commit", "Mine\n\nAuthor: Dev\nown.txt")]
    assert sorted(clone.glob(".git/objects/pack/*")) == packs


def chatgpt_node(parent, role, text):
    content = {"content_type": "text", "parts": [text, {"asset_pointer": "image"}]}
    message = {"author": {"role": role}, "content": content, "create_time": 1772359200.5}
    return {"parent": parent, "message": message}


EXPORTS = {
    "chatgpt": {
        "id": "c1",
        "title": "Cows",
        "current_node": "c",
        "mapping": {
            "root": {"parent": None, "message": None},
            "a": chatgpt_node("root", "user", "why \udcb2"),
            "b": chatgpt_node("a", "assistant", "an abandoned answer"),
            "c": chatgpt_node("a", "assistant", "because"),
        },
    },
    "claude-ai": {
        "uuid": "c1",
        "name": "Cows",
        "chat_messages": [
            {"sender": "human", "text": "why \udcb2"},
            {"sender": "ai", "text": "because", "content": [{"type": "text", "text": "because"}]},
        ],
    },
}


@pytest.mark.parametrize(
    ("source", "other", "given"),
    [("chatgpt", "claude-ai", "export.zip"), ("claude-ai", "chatgpt", "export")],
)
def test_exports(home, source, other, given):
    unzipped = home.write("export/conversations.json", json.dumps([EXPORTS[source]]))
    with zipfile.ZipFile(home.path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(unzipped, "data/conversations-000.json")
        archive.writestr("user.json", "{}")
    assert "--dir" in home.run("sources", "add", source, status=2).stderr
    home.run("sources", "add", source, "--dir", given)
    assert told(home, f"{source}:c1") == [("user", "why \ufffd"), ("assistant", "because")]
    mistaken = home.run("sources", "add", other, "--dir", given, status=1)
    assert f"add it to {source}" in mistaken.stderr


@pytest.mark.parametrize("given", ["laptop", "laptop/.claude", "laptop/.claude/projects"])
def test_a_second_location(home, given):
    chat = home.claude().user("about manatees")
    shutil.move(home.path / ".claude", home.write("laptop/other", "").with_name(".claude"))
    home.run("sources", "add", "Claude-Code", "--dir", given)
    (row,) = home.results("sources", "list", "claude")
    assert (row["sessions"], row["files"]) == (1, 1)
    assert row["places"][0].startswith(str(home.path / given))

    home.run("sources", "remove", "claude", "--dir", given)
    home.write(f"laptop/.claude/projects/-project/{chat.name}.jsonl", chat.line("user", "narwhal"))
    assert [event["text"] for event in home.events(chat.id)] == ["about manatees"]


def test_a_removed_location_takes_its_problems_along(home):
    home.write("old/a.jsonl", "text".encode("utf-16"))
    home.run("sources", "add", "claude", "--dir", "old", status=1)
    home.run("sources", "remove", "claude", "--dir", "old")
    home.run("doctor")


def test_a_removed_source_keeps_its_data(home):
    chat = home.claude().user("about manatees")
    home.run("index")
    home.run("sources", "remove", "claude")
    chat.user("narwhal")
    assert len(home.events(chat.id)) == 1
    assert "sources add claude" in home.run("index", "--source", "claude", status=2).stderr
    home.run("sources", "add", "claude")
    assert len(home.events(chat.id)) == 2
    assert "no folder" in home.run("sources", "add", "pi", "--dir", "typo", status=1).stderr
    assert "Choose from" in home.run("sources", "add", "typo", status=2).stderr


def test_doctor_sees_through_memory_files_to_transcripts_that_give_nothing(home):
    home.write(".claude/projects/p/memory/a.md", "a note")
    home.write(".claude/projects/p/a.jsonl", '{"type": "unheard-of"}\nnoise\nnoise\n')
    findings = [f for f in home.results("doctor", status=1) if f["subject"] == "claude"]
    assert [f["level"] for f in findings] == ["fault", "warning"]
    assert "skipped 2 lines" in findings[1]["message"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "latin-1"])
def test_files_that_are_not_utf8_are_named(home, encoding):
    record = {"type": "user", "message": {"content": "café"}}
    line = json.dumps(record, ensure_ascii=False) + "\n"
    home.write(".claude/projects/p/a.jsonl", line.encode(encoding))
    home.write(".claude/projects/p/memory/a.md", "# café".encode(encoding))
    complaints = home.run("index", status=None).stderr.splitlines()
    for name in ("a.jsonl", "a.md"):
        assert any(name in line and "UTF-8" in line for line in complaints)


@pytest.mark.parametrize(
    ("source", "sample", "part"),
    [
        ("claude", "claude", ".claude/projects"),
        ("claude", "claude", ".claude/projects/-home-dev-acme-api"),
        ("opencode", "opencode-legacy", ".local/share/opencode/storage"),
        ("cursor-agent", "cursor-agent", ".cursor/projects"),
    ],
)
def test_a_part_of_an_agents_folder_gives_all_that_lies_in_it(home, source, sample, part):
    def inside():
        rows = home.results("sessions", "--all")
        return {row["id"]: row["events"] for row in rows if row["path"].startswith(str(folder))}

    folder = SAMPLES / sample / part
    assert str(folder) in home.run("sources", "add", source, "--dir", folder).stdout
    found = inside()
    assert len(found) == len(home.results("sessions", "--all"))
    shutil.rmtree(home.data)
    home.run("sources", "add", source, "--dir", SAMPLES / sample)
    assert inside()
    assert inside().items() <= found.items()
