"""`.recallignore` keeps projects and files out."""

import json
import re
import shutil

import pytest
from support.disk import query, session_ids, texts, traces
from support.file_tools import write
from support.in_process import caller

from recall.privacy.ignore import IgnoreRules


@pytest.mark.parametrize(
    ("lines", "is_covered"),
    [
        ("secret", True),
        ("secret/", True),
        ("~/work/secret", True),
        ("$HOME/work/", True),
        ("{home}/work/*", True),
        ("work/secret", True),
        ("**/sec*", True),
        ("work/secret/**", True),
        ("\ufeff# mine\r\n\r\n  SECRET \r\n", True),
        ("other\rsecret\r", True),
        ("~/work/secret/*", True),
        ("secret/*", True),
        ('"~/work/secret"', True),
        ("~/work/'secret'  # not for anyone", True),
        ("secret # mine", True),
        ("secret/*.pem", False),
        ("~/work/*\n!'secret' # public now", False),
        ("sec", False),
        ("# secret", False),
        ("~/secret", False),
        ("secret/docs", False),
        ("~/work/*\n!secret", False),
    ],
)
def test_patterns_over_a_project(home, lines, is_covered):
    home.write(".recall/.recallignore", lines.replace("{home}", str(home.path)))
    assert IgnoreRules(caller()).covers_project(f"{home.path}/work/secret") == is_covered


def test_an_accent_matches_however_it_is_encoded(home):
    home.write(".recall/.recallignore", "caf\u00e9")
    assert IgnoreRules(caller()).covers_project("/work/cafe\u0301")


def test_a_link_and_its_target_are_the_same_place(home):
    (home.path / "real").mkdir()
    (home.path / "link").symlink_to("real")
    for named, used in (("real", "link"), ("link", "real")):
        home.write(".recall/.recallignore", f"~/{named}")
        assert IgnoreRules(caller()).covers_project(f"{home.path}/{used}/app")


def test_a_project_stays_out_until_its_line_is_removed(home):
    ignore = home.write(".recall/.recallignore", "secret\n")
    hidden = home.claude(project="/work/secret/api").user("wombat")
    hidden.append(json.dumps({"type": "ai-title", "aiTitle": "numbat"}).encode() + b"\n")
    shown = home.claude().user("ordinary")
    assert session_ids(home) == {shown.id}
    hidden.user("wombat again")
    assert session_ids(home) == {shown.id}
    assert not [word for word in ("wombat", "numbat", "secret") if word in traces(home.data)]

    ignore.write_text("")
    assert texts(home, hidden.id) == ["wombat", "wombat again"]


@pytest.mark.parametrize("sample", ["claude", "codex"])
def test_titles_and_prompts_in_side_files_stay_out_too(home, sample):
    expected = home.copy_sample(sample)["sessions"]
    ignore = home.write(".recall/.recallignore", "/home/dev\n")
    assert home.results("sessions") == []
    said = [text for s in expected for text in (s["title"], *s["user_prompts"]) if text]
    stored = traces(home.data)
    assert not [text for text in said if text[:30].lower() in stored]
    home.run("doctor")
    ignore.unlink()
    assert {s["title"] for s in expected if s["title"]} <= {
        s["title"] for s in home.results("sessions")
    }


def test_a_file_stays_out_with_the_result_of_reading_it(home):
    ignore = home.write(".recall/.recallignore", ".env\n/private/\n")
    session = home.claude().user("look")
    read = {"type": "tool_use", "id": "r", "name": "Read", "input": {"file_path": "/x/.env"}}
    session.append(session.line("assistant", [read]))
    home.run("index")
    result = {"type": "tool_result", "tool_use_id": "r", "content": "wombat"}
    session.append(session.line("user", [result]))
    session.tool("Write", {"file_path": f"{session.project}/private/a", "content": "numbat"}, "ok")
    assert texts(home, session.assistant("done").id) == ["look", "done"]
    assert not [word for word in ("wombat", "numbat") if word in traces(home.data)]

    ignore.unlink()
    restored = texts(home, session.id)
    assert (len(restored), restored[2], restored[-1]) == (6, "wombat", "done")


def test_doctor_points_to_what_is_stored_and_now_covered(home):
    hidden = home.claude(project="/work/secret").user("wombat")
    mixed = home.claude().user("look")
    mixed.tool("Write", {"file_path": "/x/id.pem", "content": "numbat"}, "dingo")
    home.run("index")
    home.write(".recall/.recallignore", "secret\n*.pem\n")
    home.run("index", "--reset")
    assert not home.events(hidden.id)[0]["superseded"]
    report = home.run("doctor", status=None).stdout
    assert "covers 3 stored events in 2 sessions" in report
    assert "recall purge --ignored" in report

    home.run("purge", "--ignored", "--yes")
    assert texts(home, mixed.id) == ["look"]
    assert not [word for word in ("wombat", "numbat", "dingo") if word in traces(home.data)]
    assert "covers nothing" in home.run("doctor", status=None).stdout


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_an_unreadable_list_lets_nothing_in(home, encoding):
    home.write(".recall/.recallignore", "secret\ncafé\n".encode(encoding))
    home.claude(project="/work/secret").user("wombat")
    assert "UTF-8" in home.run("index", status=1).stderr
    assert "wombat" not in traces(home.data)


@pytest.mark.parametrize("place", ["home", "project", "above", "usual place, under RECALL_HOME"])
def test_rules_count_wherever_people_put_them(home, monkeypatch, place):
    project = home.path / "work/secret"
    files = {"home": (".", "secret"), "project": (project, "*"), "above": ("work", "/secret")}
    folder, line = files.get(place, (".recall", "secret"))
    ignore = home.write(f"{folder}/.recallignore", line)
    monkeypatch.setenv("RECALL_HOME", str(home.path / "store"))
    hidden, shown = home.claude(project=project).user("wombat"), home.claude().user("ordinary")
    assert session_ids(home) == {shown.id}
    assert "wombat" not in traces(home.path / "store")
    ignore.unlink()
    assert session_ids(home) == {shown.id, hidden.id}


@pytest.mark.parametrize(
    "trouble", ["dangling file", "dangling folder", "$WORK/secret", "../secret"]
)
def test_rules_that_cannot_be_read_stop_indexing(home, trouble):
    if trouble == "dangling folder":
        home.config.symlink_to("moved")
    elif trouble == "dangling file":
        home.config.mkdir()
        (home.config / ".recallignore").symlink_to("moved")
    else:
        home.write(".recall/.recallignore", trouble)
    home.claude(project="/work/secret").user("wombat")
    assert ".recall" in home.run("sessions", status=1).stderr
    assert "wombat" not in traces(home.data)


@pytest.mark.parametrize("line", ["~/clients/*", "acme.api", "clients/acme.api/"])
def test_an_ignored_projects_memory_stays_out_even_with_no_transcript_left(home, line):
    for project, word in ((f"{home.path}/clients/acme.api", "wombat"), ("/work/shop", "numbat")):
        slug = re.sub(r"[^A-Za-z0-9]", "-", project)
        home.write(f".claude/projects/{slug}/memory/MEMORY.md", f"a {word}")
    home.run("index")
    home.write(".recall/.recallignore", line)
    home.run("purge", "--ignored", "--yes")
    assert "wombat" not in traces(home.data)
    shutil.rmtree(home.data)
    assert [bool(home.search(word)) for word in ("wombat", "numbat")] == [False, True]


NAMING = [
    ("Bash", {"command": "cat .env"}, "wombat"),
    ("Bash", {"command": "cd /srv && head -3 <./keys/id.pem | wc"}, "wombat"),
    ("Bash", {"command": "cd ~ && cat private/notes"}, "wombat"),
    ("Bash", {"command": "cat .env*"}, "wombat"),
    ("Bash", {"command": 'ls "$HOME/private"'}, "wombat"),
    ("Bash", {"command": "cat > .env <<EOF\nA=wombat\nEOF"}, ""),
    ("Bash", {"command": "docker run --env-file=.env app"}, "wombat"),
    ("Bash", {"command": "python3 -c \"print(open('.env').read())\""}, "wombat"),
    ("Grep", {"pattern": "KEY", "path": "/x/.env"}, "wombat"),
    ("mcp__files__read_text", {"target": "/x/id.pem"}, "wombat"),
]
ONLY_TALKING = [
    ("Bash", {"command": "git commit -m 'stop reading .env files'"}, "ok"),
    ("Bash", {"command": "grep -rn payroll src && node -e 'process.env.A'"}, "ok"),
    ("Bash", {"command": "cat > README.md <<EOF\nCopy .env first\nEOF"}, "ok"),
    ("Bash", {"command": "gh secrets list"}, "ok"),
    ("TodoWrite", {"todos": "move the key to .env"}, "ok"),
]


@pytest.mark.parametrize("when", ["read", "purged", "imported"])
def test_a_command_or_search_that_names_an_ignored_file_stays_out(home, when):
    session = home.claude()
    for call in NAMING + ONLY_TALKING:
        session.tool(*call)
    session.tool("Bash", {"command": "grep -r A ."}, "./a.py:1:A\n./.env:2:A=wombat")
    if when != "read":
        home.run("export", "--to", "backup")
    home.write(".recall/.recallignore", ".env\n*.pem\n~/private/\npayroll\nsecrets/")
    if when == "purged":
        home.run("purge", "--ignored", "--yes")
    elif when == "imported":
        session.path.unlink()
        shutil.rmtree(home.data)
        home.run("import", "--from", "backup")
    assert len(texts(home, session.id)) == 2 * len(ONLY_TALKING) + 1
    assert "wombat" not in traces(home.data)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("git diff", "diff --git a/pay.csv b/pay.csv\n+wombat"),
        ("rg --heading w", "pay.csv\n1:wombat"),
        ("head $FILES", "==> pay.csv <==\nwombat"),
        ("cat *.c?v", "wombat"),
    ],
)
def test_output_that_shows_an_ignored_file_stays_out(home, command, output):
    home.write(".recall/.recallignore", "pay.csv")
    project = home.write("app/pay.csv", "wombat").parent
    session = home.claude(project=project).user("go").tool("Bash", {"command": command}, output)
    assert texts(home, session.id)[0] == "go"
    assert "wombat" not in traces(home.data)


@pytest.mark.parametrize("is_stored_first", [False, True])
def test_an_edit_from_a_codex_script_stays_out(home, is_stored_first):
    home.copy_sample("codex")
    if is_stored_first:
        assert home.search('"drains at a fixed rate"')
    home.write(".recall/.recallignore", "leaky.py")
    home.run("purge", "--ignored", "--yes")
    assert "drains at a fixed rate" not in traces(home.data)


@pytest.mark.parametrize("rule", ["*", "notes.txt"])
def test_a_projects_own_rules_outlive_its_folder(home, rule):
    project = home.write("client/.recallignore", rule).parent
    write(home.claude(project=project), "wombat", f"{project}/notes.txt")
    home.run("index")
    project.rename(home.path / "done")
    home.run("index", "--reset")
    assert "wombat" not in traces(home.data)


def test_what_a_session_does_after_moving_into_an_ignored_project_stays_out(home):
    home.write(".recall/.recallignore", "secret")
    session = home.claude(project="/work").user("before")
    session.project = "/work/secret/api"
    session.user("wombat").tool("Bash", {"command": "make"}, "wombat")
    session.project = "/work"
    assert texts(home, session.user("after").id) == ["before", "after"]


def test_an_ignored_read_does_not_make_later_lines_a_full_reading(home):
    home.write(".recall/.recallignore", ".env")
    session = home.claude().tool("Read", {"file_path": "/x/.env"}, "wombat")
    for word in ("one", "two", "three"):
        assert texts(home, session.user(word).id)[-1] == word
    assert query(home.data / "history.db", "SELECT generation FROM units") == [(0,)]
    assert "wombat" not in traces(home.data)
