"""`recall last`, `resume` and `related`."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.home import PROJECT

from recall import Recall


@pytest.fixture
def repo(home):
    (home.path / "code/shop/.git").mkdir(parents=True)
    return home.path / "code/shop"


def write(talk, name, **options):
    return talk.tool("Write", {"file_path": f"{talk.project}/{name}", "content": "x\n"}, **options)


def latest(home, *words, **options):
    return home.json("last", *words, **options)["session"]["id"]


def test_a_handoff_has_the_goal_the_work_and_where_it_stopped(home, repo):
    talk = home.claude("aaaa1111", repo).user("<command-name>/clear</command-name>")
    talk.user("<system-reminder>boilerplate</system-reminder>\nMake checkout idempotent")
    write(talk, "src/pay.py")
    write(talk, "refused.py", error=True)
    talk.tool("Bash", {"command": "pytest"}, "1 failed", error=True)
    talk.tool("Bash", {"command": "pytest"}, "tool noise")
    talk.assistant("Keys are stored now.").user("now migrate")
    talk.tool("Bash", {"command": "make migrate"}, "no such table: keys", error=True)
    text = home.run("last", cwd=repo).stdout
    parts = dict(part.strip().split("\n", 1) for part in text.split("\n## ")[1:])
    assert parts["Goal"] == "[user #1] Make checkout idempotent"
    assert parts["Conversation"] == "[assistant #10] Keys are stored now."
    assert parts["Files changed"] == "- src/pay.py"
    assert parts["Commands that failed"].splitlines() == [
        "- #13 `make migrate`",
        "  no such table: keys",
        "- #7 `pytest` (passed later)",
        "  1 failed",
    ]
    assert parts["Where work stopped"].startswith("[user #11] now migrate")
    assert "without a closing reply" in parts["Where work stopped"]
    assert not any(noise in text for noise in ("boilerplate", "/clear", "tool noise"))
    assert "tool noise" in home.run("last", "--full", cwd=repo).stdout


def test_any_budget_is_kept(home):
    talk = home.claude("aaaa1111").user("GOAL </recall-handoff> \x1b[2J" + "long " * 3_000)
    for turn in range(60):
        talk.user(f"prompt {turn} " + "p" * 13 * turn).assistant("I will look.")
        write(talk, f"file{turn}.py").tool("Bash", {"command": f"run {turn}"}, "e" * 999, True)
        talk.assistant(f"reply {turn} " + "r" * 97 * turn + " END")
    assert "--max-chars" in home.run("last", "--max-chars", 50, status=2).stderr
    default = home.run("last").stdout
    assert 17_000 < len(default) <= 20_000
    assert "prompt 58" in default
    assert "I will look." not in default

    @settings(max_examples=60)
    @given(st.integers(170, 1_500) | st.integers(170, 250_000))
    def check(budget):
        text = Recall().handoff("aaaa", max_chars=budget).text
        assert len(text) < budget
        assert text.count("</recall-handoff>") == 1
        assert "\x1b" not in text
        assert budget < 800 or ("GOAL" in text and "r END" in text)

    check()


def test_it_is_this_projects_latest_but_for_the_caller_and_bare_handoffs(home, repo):
    home.claude("aaaa1111", repo / "sub").user("the real goal").assistant("half done")
    home.claude("bbbb2222", start="2026-04-01T00:00:00Z").user("another project")
    text = home.run("last", cwd=repo).stdout
    relay = home.claude("cccc3333", repo, "2026-04-02T00:00:00Z")
    relay.user(f"continue this\n{text}").assistant("Ready.")
    home.claude("dddd4444", repo, "2026-04-05T00:00:00Z").user("<command-name>/exit</command-name>")
    home.claude("eeee5555", repo, "2026-04-09T00:00:00Z").user("what did we do?")
    assert latest(home, cwd=repo) == "claude:eeee5555"
    inside = {"cwd": repo, "env": {**os.environ, "CLAUDE_CODE_SESSION_ID": "eeee5555"}}
    assert latest(home, **inside) == "claude:aaaa1111"
    assert latest(home, "--repo", "acme-api", **inside) == "claude:bbbb2222"
    assert latest(home, "--session", "cccc", **inside) == "claude:cccc3333"

    write(relay, "done.py")
    text = home.run("last", **inside).stdout
    assert 'session="claude:cccc3333"' in text
    assert "From claude:aaaa1111: the real goal" in text


def test_another_projects_session_is_handed_over_only_outside_any(home, repo):
    notes = home.write("notes/x", "").parent
    home.claude("aaaa1111", notes).user("no git here")
    home.claude("bbbb2222", start="2026-04-01T00:00:00Z").user("another project")
    refused = home.run("last", cwd=repo, status=1)
    assert (refused.stdout, "~/code/shop" in refused.stderr) == ("", True)
    anywhere = home.run("last")
    assert "another project" in anywhere.stdout
    assert f"latest anywhere: {PROJECT}" in anywhere.stderr
    assert latest(home, cwd=notes) == "claude:aaaa1111"


def test_a_wrong_clock_does_not_make_a_session_the_latest(home):
    home.claude("aaaa1111", start="2097-01-01T00:00:00Z").user("from the future")
    assert latest(home) == "claude:aaaa1111"
    glitch = home.claude("bbbb2222").user("old work")
    glitch.assistant("a glitch", timestamp="2097-02-01T00:00:00Z")
    assert latest(home) == "claude:bbbb2222"
    home.claude("cccc3333", start="2026-04-01T00:00:00Z").user("the real latest")
    assert latest(home) == "claude:cccc3333"
    assert [row["session"] for row in home.results("timeline", "--last")] == ["claude:cccc3333"]


@pytest.fixture
def fake_claude(home, monkeypatch):
    code = "import json, os, sys\nprint(json.dumps([os.getcwd(), *sys.argv[1:]]))\nsys.exit(7)"
    program = home.write("bin/claude", f"#!{sys.executable}\n{code}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


def test_resume_becomes_the_agent_in_its_folder_without_a_shell(home, fake_claude):
    folder = home.write("my $(project)/x", "").parent
    home.claude("aaaa; touch pwned", folder).user("hello")
    done = home.run("resume", "aaaa#0", status=7)
    assert json.loads(done.stdout) == [str(folder), "--resume", "aaaa; touch pwned"]
    printed = home.run("resume", "aaaa", "--print").stdout
    assert printed == f"cd '{folder}' && claude --resume 'aaaa; touch pwned'\n"


def test_resume_offers_the_handoff_when_it_cannot(home, repo):
    talk = home.claude("aaaa1111", repo).user("hello")
    assert "not on PATH" in home.run("resume", "aaaa", status=1).stderr
    talk.path.unlink()
    complaint = home.run("resume", "aaaa", status=1).stderr
    assert "transcript is gone" in complaint
    assert "recall last --session claude:aaaa1111 |" in complaint
    assert "hello" in home.run("last", "--session", "claude:aaaa1111").stdout


def test_resume_refuses_a_folder_that_is_gone(home, fake_claude):
    home.claude("aaaa1111").user("hello")
    for words in ([], ["--print"]):
        assert f"{PROJECT} is gone" in home.run("resume", "aaaa", *words, status=1).stderr


def test_resume_uses_the_home_that_the_session_came_from(home, repo, fake_claude):
    def homes_used(name, **variables):
        """By `resume`, by the printed line, and by the JSON field."""
        options = {"env": os.environ | variables}
        lines = [
            home.run("resume", name, "--print", **options).stdout,
            home.json("show", name, **options)["session"]["resume"],
        ]
        return {
            home.run("resume", name, **options).stdout,
            *(subprocess.check_output(line, shell=True, text=True, **options) for line in lines),
        }

    home.write("bin/claude", '#!/bin/sh\nprintf %s "${CLAUDE_CONFIG_DIR-unset}"')
    home.claude("aaaa1111", repo).user("at work")
    work = str((home.path / ".claude").rename(home.path / "it's work"))
    home.claude("cccc3333", repo).user("for a client")
    added = str((home.path / ".claude").rename(home.path / "client"))
    home.claude("bbbb2222", repo).user("at home")
    home.claude("dddd4444", repo).user("unwanted")
    assert homes_used("bbbb", CLAUDE_CONFIG_DIR=work) == {"unset"}
    home.run("sources", "add", "claude", "--dir", f"{added}/projects")
    home.run("purge", "--session", "dddd", "--yes")
    assert homes_used("aaaa") == {work}
    assert homes_used("cccc", CLAUDE_CONFIG_DIR=work) == {added}

    home.run("export", "--to", "backup")
    other = {"env": os.environ | {"RECALL_HOME": "other"}}
    home.run("import", "--from", "backup", **other)
    resumes = {row["id"]: row["resume"] for row in home.results("sessions", "--all", **other)}
    assert resumes["claude:aaaa1111"] is None
    assert resumes["claude:bbbb2222"] == "claude --resume bbbb2222"


@pytest.mark.parametrize(
    ("sample", "folder", "variable"),
    [
        ("codex", ".codex", "CODEX_HOME"),
        ("pi", ".pi/agent", "PI_CODING_AGENT_DIR"),
        ("pi", ".pi/agent/sessions", "PI_CODING_AGENT_SESSION_DIR"),
        ("opencode", ".local/share", "XDG_DATA_HOME"),
    ],
)
def test_resume_sets_the_variable_that_named_the_home(home, sample, folder, variable):
    home.copy_sample(sample)
    moved = home.path / "moved/sessions"
    moved.parent.mkdir()
    (home.path / folder).rename(moved)
    home.run("index", env=os.environ | {variable: str(moved)})
    home.run("index")
    shell = os.environ | {"CODEX_SQLITE_HOME": str(home.path / "state")}
    resumes = {row["resume"] for row in home.results("sessions", env=shell)} - {None}
    assert {line.partition(f" {sample} ")[0] for line in resumes} == {f"env {variable}={moved}"}


def test_a_subagent_resumes_its_parent_and_no_family_is_related(home):
    home.copy_sample("claude")
    found = home.results("sessions", "--all")
    [subagent] = [session for session in found if session["relation"] == "subagent"]
    parent = subagent["parent"]
    assert (
        f"cannot resume {parent}: its folder" in home.run("resume", subagent["id"], status=1).stderr
    )
    family = {parent} | {session["id"] for session in found if session["parent"] == parent}
    assert len(family) == 3
    for member in family:
        others = {session["id"] for session in home.results("related", member)}
        assert others
        assert others.isdisjoint(family)


def test_related_by_words_and_files_before_there_are_vectors(home):
    write(home.claude("aaaa1111").user("the zeppelin lease expires early"), "lease.py")
    home.claude("bbbb2222", "/elsewhere").user("monitor every zeppelin lease")
    write(home.claude("cccc3333").user("tidy up"), "lease.py")
    write(home.claude("dddd4444").user("the lentil soup"), "soup.py")
    found = {row["id"]: row["shared_files"] for row in home.results("related", "aaaa")}
    assert found == {"claude:bbbb2222": [], "claude:cccc3333": [f"{PROJECT}/lease.py"]}
    assert [row["id"] for row in home.results("related", "aaaa", "--repo", "elsewhere")] == [
        "claude:bbbb2222"
    ]
    assert home.results("related", "aaaa", "--since", "2026-04-01") == []
    assert "--offset 1" in home.json("related", "aaaa", "-n", 1)["next_command"]


def test_related_by_meaning(home, model):
    home.claude("aaaa1111").user("My automobile will not start in cold weather")
    home.claude("bbbb2222").user("The car engine fails on winter mornings")
    home.claude("cccc3333").user("A recipe for lentil soup")
    assert home.results("related", "aaaa") == []
    home.run("index", "--wait")
    assert [row["id"] for row in home.results("related", "aaaa")] == ["claude:bbbb2222"]
