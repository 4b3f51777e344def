import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.home import RECALL, wait_until
from support.in_process import stored_events

from recall.agents import json_text
from recall.agents.documents import open_document

EVERY_AGENT = ("claude", "codex", "cursor", "opencode", "pi", "gemini", "cline", "windsurf")
SKILL = "skills/recall-past-sessions/SKILL.md"
ENTRY = {"command": RECALL, "args": ["mcp"]}
PASSED = {"env": {"RECALL_BACKGROUND": "0"}}
THEIR_HOOK = {"type": "command", "command": "say done && recall hook"}
SETTINGS = {
    ".claude.json": '{"numStartups": 3, "mcpServers": {}, "big": 1e400, "é": "\\u00e9"}',
    ".claude/settings.json": json.dumps({"hooks": {"SessionEnd": [{"hooks": [THEIR_HOOK]}]}}),
    ".codex/config.toml": '# mine\nmodel = "x" # why\n\n[mcp_servers.other]\ncommand = "o"\n\n'
    "# about the next\n[tui]\nmouse = true\n",
    ".config/opencode/opencode.jsonc": '// mine\n{\n\t"url": "http://x/*y", /* } */\n}\n',
    ".gemini/settings.json": '\ufeff{\r\n    "theme": "dark" // mine\r\n}\r\n',
    ".cursor/mcp.json": "",
}


def files_of(home):
    return {
        str(path.relative_to(home.path)): path.read_bytes().decode()
        for path in home.path.rglob("*")
        if path.is_file() and path.suffix != ".recall-backup"
    }


def parsed(home, name):
    text = (home.path / name).read_text("utf-8-sig")
    return tomllib.loads(text) if name.endswith(".toml") else json_text.parse(text)


def test_every_agent_is_connected_and_nothing_is_left_after_removal(home):
    home.run("setup", *EVERY_AGENT, "--yes")
    assert parsed(home, ".claude.json") == {
        "mcpServers": {"recall": {"type": "stdio", **ENTRY | PASSED}}
    }
    assert parsed(home, ".codex/config.toml") == {"mcp_servers": {"recall": ENTRY | PASSED}}
    assert parsed(home, ".config/opencode/opencode.json")["mcp"]["recall"] == {
        "type": "local",
        "command": [RECALL, "mcp"],
        "environment": PASSED["env"],
    }
    assert parsed(home, ".pi/agent/mcp.json")["mcpServers"]["recall"]["exposure"] == "direct"
    for name in (
        ".cursor/mcp.json",
        ".gemini/settings.json",
        ".cline/data/settings/cline_mcp_settings.json",
        ".codeium/windsurf/mcp_config.json",
    ):
        assert parsed(home, name) == {"mcpServers": {"recall": ENTRY | PASSED}}
    files = files_of(home)
    for folder in (".claude", ".agents", ".codeium/windsurf"):
        assert files[f"{folder}/{SKILL}"].startswith("---\nname: recall-past-sessions\n")
    assert "$ARGUMENTS" in files[".claude/commands/search-history.md"]

    assert "Already connected" in home.run("setup", *EVERY_AGENT).stdout
    assert files_of(home) == files
    home.run("setup", "--remove", "--yes")
    assert [path for path in home.path.rglob("*") if path.is_file()] == []


def test_only_installed_agents_are_touched_and_only_after_a_yes(home):
    assert "found no agent" in home.run("setup").stderr
    for folder in (".codex", ".cline"):
        (home.path / folder).mkdir()
    assert "~/.codex/config.toml: add the MCP server" in home.run("setup", "--dry-run").stdout
    assert "--yes" in home.run("setup", status=1).stderr
    assert "Choose from" in home.run("setup", "emacs", status=2).stderr
    assert files_of(home) == {}
    home.run("setup", "--yes")
    assert set(files_of(home)) == {".codex/config.toml", f".agents/{SKILL}"}


@pytest.mark.parametrize("keeps_backups", [True, False])
def test_the_users_settings_and_comments_are_kept(home, keeps_backups):
    for name, text in SETTINGS.items():
        home.write(name, text)
    home.run("setup", "--yes")
    for name, text in SETTINGS.items():
        remaining = iter(files_of(home)[name])
        assert all(character in remaining for character in text), name
        if text:
            assert (home.path / f"{name}.recall-backup").read_bytes().decode() == text
    assert "\n" not in files_of(home)[".gemini/settings.json"].replace("\r\n", "")
    assert len(parsed(home, ".claude/settings.json")["hooks"]["SessionEnd"]) == 2

    expected = dict(SETTINGS)
    if not keeps_backups:
        del expected[".cursor/mcp.json"]
        for backup in home.path.rglob("*.recall-backup"):
            backup.unlink()
        expected[".claude.json"] = expected[".claude.json"].replace(' "mcpServers": {},', "")
    home.run("setup", "--remove", "--yes")
    assert files_of(home) == expected


def test_what_the_user_adds_later_survives(home):
    home.run("setup", "codex", "claude", "--yes")
    codex = home.path / ".codex/config.toml"
    codex.write_text(
        codex.read_text().replace('"mcp"', '"mcp", "--repo", "x"') + "\n# later\n[tui]\n"
    )
    settings = parsed(home, ".claude/settings.json")
    settings["hooks"]["SessionEnd"][0]["hooks"].append(THEIR_HOOK)
    home.write(".claude/settings.json", json.dumps(settings))

    home.run("setup", "--yes", env={**os.environ, "RECALL_HOME": "my store", "RECALL_CACHE": "c"})
    entry = parsed(home, ".codex/config.toml")["mcp_servers"]["recall"]
    assert entry["args"] == ["mcp", "--repo", "x"]
    assert entry["env"]["RECALL_HOME"] == str(home.path / "my store")
    assert entry["env"]["RECALL_CACHE"] == str(home.path / "c")
    home.run("setup", "--remove", "--yes")
    assert codex.read_text().strip() == "# later\n[tui]"
    assert files_of(home)[".claude/settings.json"] == SETTINGS[".claude/settings.json"]


@pytest.mark.parametrize(
    "start",
    [
        "npx -y @someone/recall",
        "ssh devbox recall",
        f"ssh devbox {RECALL}",
        "docker run -i acme/recall",
        "/opt/elsewhere/bin/recall",
        "{home}/bin/recall",
        "recall",
        "python3 -m recall",
    ],
)
def test_another_program_named_recall_is_left_alone(home, monkeypatch, start):
    home.write("bin/recall", "#!/bin/sh\necho flashcards").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home.path}/bin:{os.environ['PATH']}")
    start = start.format(home=home.path)
    command, *words = start.split()
    entry = {"command": command, "args": [*words, "mcp"]}
    hook = {"hooks": [{"type": "command", "command": f"{start} hook"}]}
    home.write(".claude.json", json.dumps({"mcpServers": {"recall": entry}}))
    home.write(".claude/settings.json", json.dumps({"hooks": {"SessionEnd": [hook]}}))
    before = files_of(home)
    assert "something else" in home.run("setup", "claude", "--yes", status=1).stderr
    assert parsed(home, ".claude/settings.json")["hooks"]["SessionEnd"][0] == hook
    home.run("setup", "--remove", "--yes")
    assert files_of(home) == before


@pytest.mark.parametrize("is_gone", [True, False])
def test_its_own_entries_are_known_after_a_move(home, tmp_path, is_gone):
    shutil.copy(RECALL, old := tmp_path / "recall")
    subprocess.run([old, "setup", "claude", "codex", "cursor", "pi", "--yes"], check=True)
    if is_gone:
        old.unlink()
    for agent in ("claude", "codex"):  # which rewrites the skills
        home.run("setup", agent, "--yes")
    assert parsed(home, ".codex/config.toml")["mcp_servers"]["recall"] == ENTRY | PASSED
    assert str(old) not in files_of(home)[".claude/settings.json"]
    shown = home.run("setup", "--remove", "--yes").stdout
    assert f"~/.cursor/mcp.json: remove the MCP server, `{old} mcp`" in shown
    assert "recall" not in str(files_of(home))


def test_an_entry_made_through_python_is_its_own(home):
    subprocess.run([sys.executable, "-m", "recall", "setup", "claude", "--yes"], check=True)
    assert "-m recall hook`" in home.run("setup", "--remove", "--yes").stdout
    assert "recall" not in str(files_of(home))


def test_the_first_backup_is_never_replaced(home):
    path = home.write(".cursor/mcp.json", '{"first": 1}')
    home.run("setup", "--yes")
    path.write_text(later := path.read_text().replace("first", "second"))
    home.run("setup", "--remove", "--yes")
    backups = [backup.read_text() for backup in path.parent.glob("*.recall-backup")]
    assert sorted(backups) == ['{"first": 1}', later]
    assert path.read_text() == '{"second": 1}'


def test_hard_links_are_kept(home):
    path = home.write(".cursor/mcp.json", "{ }")
    os.link(path, twin := home.path / "twin")
    home.run("setup", "--yes")
    assert "mcpServers" in twin.read_text()
    home.run("setup", "--remove", "--yes")
    assert (twin.samefile(path), twin.read_text()) == (True, "{ }")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_root_leaves_everything_to_the_owner(home):
    for path in (home.path, home.write(".claude.json", "{}")):
        os.chown(path, 1234, 4321)
    home.run("setup", "claude", "--yes")
    assert {(p.stat().st_uid, p.stat().st_gid) for p in home.path.rglob("*")} == {(1234, 4321)}


def test_links_and_modes_are_kept(home):
    real = home.write("dotfiles/gemini.json", "{}\n")
    real.chmod(0o640)
    (home.path / ".gemini").mkdir()
    link = home.path / ".gemini/settings.json"
    link.symlink_to(real)
    home.run("setup", "--yes")
    assert link.is_symlink()
    assert "recall" in json.loads(real.read_text())["mcpServers"]
    assert real.stat().st_mode & 0o777 == 0o640
    assert os.listdir(real.parent) == ["gemini.json"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".claude/settings.json", '{\n"hooks": {', "line 2"),
        (".claude/settings.json", '{"hooks": []}', "`hooks` is not a table"),
        (".claude/settings.json", "[" * 100_000, "recursion"),
        (".claude.json", "[]", "top level"),
        (".claude.json", "{}".encode("utf-16"), "UTF-8"),
        (".claude.json", '{"mcpServers": {"recall": {"command": "npx"}}}', "something else"),
        (".claude/commands/search-history.md", "my own command", "not written by"),
        (".codex/config.toml", "model = ", "Invalid value"),
    ],
    ids=range(8),
)
def test_a_file_that_is_not_understood_stays_untouched(home, name, content, cause):
    path = home.write(name, content)
    before = path.read_bytes()
    complaint = home.run("setup", "claude", "codex", "cursor", "--yes", status=1).stderr
    assert f"~/{name} untouched" in complaint
    assert cause in complaint
    assert "recall" in parsed(home, ".cursor/mcp.json")["mcpServers"]
    home.run("setup", "--remove", "--yes", status=None)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "text", ['mcp_servers = { a = { command = "a" } }\n', 'mcp_servers.a.command = "a"\nb = 1']
)
def test_other_spellings_of_a_toml_table(home, text):
    home.write(".codex/config.toml", text)
    home.run("setup", "--yes")
    expected = tomllib.loads(text)
    expected["mcp_servers"]["recall"] = ENTRY | PASSED
    assert parsed(home, ".codex/config.toml") == expected
    (home.path / ".codex/config.toml.recall-backup").unlink()
    home.run("setup", "--remove", "--yes")
    assert parsed(home, ".codex/config.toml") == tomllib.loads(text)


def test_the_shared_skill_stays_while_an_agent_uses_it(home):
    home.run("setup", "codex", "pi", "--yes")
    home.run("setup", "codex", "--remove", "--yes")
    assert set(files_of(home)) == {".pi/agent/mcp.json", f".agents/{SKILL}"}


def test_the_installed_hook_stores_history_in_the_chosen_places(home, monkeypatch):
    home.claude().user("hello")
    (home.path / ".claude").rename(home.path / "my claude")
    plain = {**os.environ, "CLAUDE_CONFIG_DIR": str(home.path / "my claude")}
    home.run("setup", "--yes", env={**plain, "RECALL_HOME": "it's here"})
    assert "recall" in parsed(home, "my claude/.claude.json")["mcpServers"]
    [hook] = parsed(home, "my claude/settings.json")["hooks"]["SessionEnd"][0]["hooks"]
    event = b'{"hook_event_name": "SessionEnd"}'
    subprocess.run(hook["command"], shell=True, input=event, env=plain, cwd="/", check=True)
    monkeypatch.setenv("RECALL_HOME", str(home.path / "it's here"))
    wait_until(stored_events)


@pytest.mark.parametrize("words", [[], ["--nonsense"], ["--limit"]])
def test_the_hook_always_succeeds_and_says_nothing(home, words, monkeypatch):
    monkeypatch.setenv("RECALL_HOME", "/dev/null/store")
    for event in ("", "[1]", "{", '{"hook_event_name": {}}'):
        assert home.run("hook", *words, input=event).stdout == ""


def test_the_hook_does_not_wait_for_stdin_to_close():
    with subprocess.Popen([RECALL, "hook"], stdin=subprocess.PIPE) as process:
        assert process.wait(20) == 0


_TEXT = st.text('ab/*,"}\\ ', max_size=4)
_VALUES = st.recursive(
    st.integers(0, 9) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=6,
)
_GAPS = st.sampled_from(["", " ", "\n  ", ' // note "},\n', " /* note ], */ "])


@settings(max_examples=150)
@given(st.dictionaries(_TEXT, _VALUES, max_size=4), _TEXT, _VALUES, st.data())
def test_a_json_edit_changes_one_value_and_no_comment(table, key, value, data):
    tokens = [t for k, v in table.items() for t in (json.dumps(k), ":", json.dumps(v), ",")]
    tokens = ["{", *tokens[: data.draw(st.sampled_from([None, -1]))], "}"]
    text = "".join(token + data.draw(_GAPS) for token in tokens)
    document = open_document("x.json", text)
    document.put([key], value)
    assert json_text.parse(document.text) == {**table, key: value}
    gone = data.draw(st.sampled_from([key, *table]))
    document.delete([gone])
    assert json_text.parse(document.text) == {
        k: v for k, v in {**table, key: value}.items() if k != gone
    }
    assert document.text.count("note") >= text.count("note") - 2 * (gone in table)
