"""The file commands, as a user runs them."""

import json
import stat
import subprocess

import pytest
from support.file_tools import PATH, edit, read, write
from support.home import PROJECT, RECALL

TOKEN = "ghp_" + "r8Kq2ZxW7mN4vB1cT6yH3jL9sD5fG0aP2eUi"


def rebuilt(home, *words):
    found = home.json("reconstruct", *words or ["main.py"])
    return found["content"], found["certainty"]


def test_edits_are_replayed_across_sessions_and_failed_ones_are_not(home):
    write(home.claude().user("start it"), "a = 1\nb = 2\n")
    later = home.claude(start="2026-03-13T10:00:00Z").user("raise b")
    edit(later, "a = 1", "a = 9", error=True)
    edit(later, "b = 2", "b = $& 3")

    found = home.json("reconstruct", "app/main.py")
    assert (found["content"], found["applied"], found["failed"]) == ("a = 1\nb = $& 3\n", 2, 0)
    assert rebuilt(home, "main.py", "--at", "2026-03-12") == ("a = 1\nb = 2\n", "exact")
    assert rebuilt(home, "main.py", "--at", "2026-03-11") == (None, "unknown")
    assert home.run("file", "main.py:2").stdout == "b = $& 3\n"
    versions = home.results("file-history", PATH)
    assert [(v["action"], v["prompt"]) for v in versions] == [
        ("edit", "raise b"),
        ("create", "start it"),
    ]
    assert rebuilt(home, "main.py", "--at", versions[1]["time"])[0] == "a = 1\nb = 2\n"
    [change] = home.results("diffs", "--file", "main.py", "--since", "2026-03-13")
    assert change["diff"] == (
        f"--- {PATH}\n+++ {PATH}\n@@ -1,2 +1,2 @@\n a = 1\n-b = 2\n+b = $& 3\n"
    )
    page = home.json("diffs", "-n", "1")
    assert page["results"] == [change]
    assert home.results(*page["next_command"].split()[1:])[0]["action"] == "create"


def test_a_forks_copy_of_an_edit_is_applied_once(home):
    parent = edit(write(home.claude("parent"), "x\n"), "x", "xx")
    home.claude("fork").append(parent.path.read_bytes())
    assert rebuilt(home) == ("xx\n", "exact")
    assert len(home.results("diffs")) == 2


def test_an_edit_stored_again_in_another_form_is_applied_once(home):
    session = edit(write(home.claude(), "x\n"), "x", "xx")
    home.run("index")
    session.path.write_text(
        session.path.read_text().replace('"new_string"', '"replace_all": true, "new_string"')
    )
    assert rebuilt(home) == ("xx\n", "exact")
    assert [entry["kind"] for entry in home.results("timeline")] == ["edit", "edit"]


def test_an_ambiguous_path_lists_its_candidates_and_a_relative_one_picks(home):
    here = home.path.resolve() / "app/main.py"
    write(write(home.claude(), "there\n"), "here\n", path=str(here))
    problem = home.run("file", "main.py", status=1).stderr
    assert PATH in problem
    assert str(here) in problem
    assert home.run("file", "app/main.py").stdout == "here\n"
    assert "no agent has read or changed ain.py" in home.run("file", "ain.py", status=1).stderr
    assert "names no lines" in home.run("file", "app/main.py:5-2", status=2).stderr


def test_partial_reads_keep_their_line_numbers(home):
    read(home.claude(), "c\nd", first=3, total=9)
    assert rebuilt(home) == (
        "[lines 1-2 were never seen]\nc\nd\n[lines 5-8 were never seen]\n",
        "approximate",
    )
    assert home.run("file", "main.py:3-3").stdout == "c\n"


@pytest.mark.parametrize(
    ("event", "content", "certainty"),
    [
        (lambda s: read(s, "two", first=2, total=4), "one\ntwo\nthree\n", "exact"),
        (lambda s: read(s, "two", first=2, total=9), "one\ntwo\nthree\n", "approximate"),
        (lambda s: read(s, "TWO", first=2, total=4), "one\nTWO\nthree\n", "approximate"),
        (lambda s: edit(s, "  two  \n", "2\n"), "one\n2\nthree\n", "approximate"),
        (lambda s: edit(s, "four", "4"), "one\ntwo\nthree\n", "approximate"),
        (lambda s: s.tool("Bash", {"command": "cat app/main.py"}), "one\ntwo\nthree\n", "exact"),
        (lambda s: s.tool("Bash", {"command": "tar xf a.tar"}), "one\ntwo\nthree\n", "approximate"),
        (
            lambda s: s.tool("Bash", {"command": "npm run lint:fix"}, "Fixed 1 file."),
            "one\ntwo\nthree\n",
            "approximate",
        ),
        (
            lambda s: s.tool("Bash", {"command": "npm run lint:fix"}, "No fixes applied."),
            "one\ntwo\nthree\n",
            "exact",
        ),
        (lambda s: s.tool("Bash", {"command": "black ."}), "one\ntwo\nthree\n", "approximate"),
        (
            lambda s: s.tool("Bash", {"command": "make all"}, "1 file reformatted."),
            "one\ntwo\nthree\n",
            "approximate",
        ),
        (
            lambda s: s.tool("mcp__files__write_file", {"path": PATH, "content": "?"}),
            "one\ntwo\nthree\n",
            "approximate",
        ),
        (
            lambda s: edit(s, "one", "1", output="File has been modified since read", error=True),
            "one\ntwo\nthree\n",
            "approximate",
        ),
    ],
)
def test_what_casts_doubt(home, event, content, certainty):
    event(write(home.claude(), "one\ntwo\nthree\n"))
    assert rebuilt(home) == (content, certainty)


def test_a_command_in_another_project_casts_doubt_until_the_next_read(home):
    session = write(home.claude(), "a\n")
    other = home.claude(project="/elsewhere", start="2026-03-12T10:01:30Z")
    other.tool("Bash", {"command": f"echo b >> {PATH}"})
    assert rebuilt(home) == ("a\n", "approximate")
    read(session.user("look"), "a\nb\n")
    assert rebuilt(home) == ("a\nb\n", "exact")
    assert home.results("file-history", "main.py")[0]["action"] == "outside"


def test_a_backup_shows_the_line_endings_that_reads_hide(home):
    session = home.claude("s").user("go")
    home.write(".claude/file-history/s/abc@v1", "a\r\nb\r\n")
    backup = {"backupFileName": "abc@v1", "version": 1, "backupTime": "2026-03-12T10:00:30Z"}
    delta = {"type": "file-history-delta", "trackingPath": "app/main.py", "backup": backup}
    session.append(json.dumps(delta).encode() + b"\n")
    edit(session, "a\nb", "a\nc\nd", toolUseResult={"filePath": PATH, "originalFile": "a\nb\n"})
    assert rebuilt(home) == ("a\r\nc\r\nd\r\n", "exact")


def test_a_moved_file_keeps_its_history(home):
    files = home.copy_sample("codex")["files"]
    moved = home.json("reconstruct", f"{PROJECT}/docs/notes.txt")
    assert moved["content"] == files[f"{PROJECT}/docs/notes.txt"]["content"]
    old = home.json("reconstruct", f"{PROJECT}/NOTES.txt")
    assert old["certainty"] == "deleted"
    assert f"moved to {PROJECT}/docs/notes.txt" in old["reasons"][0]


def test_output_keeps_a_backup_and_needs_force_for_doubtful_text(home):
    session = write(home.claude(), "new\n")
    target = home.write("out.py", "mine\n")
    target.chmod(0o750)
    home.run("reconstruct", "main.py", "--output", target)
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new\n", 0o750)

    session.tool("Bash", {"command": "git checkout other"})
    target.write_text("mine again\n")
    assert "--force" in home.run("reconstruct", "main.py", "--output", target, status=1).stderr
    assert target.read_text() == "mine again\n"
    home.run("reconstruct", "main.py", "--output", "fresh/out.py")
    home.run("reconstruct", "main.py", "--output", target, "--force")
    names = ("fresh/out.py", "out.py", "out.py.bak", "out.py.bak.1")
    kept = [(home.path / name).read_text() for name in names]
    assert kept == ["new\n", "new\n", "mine\n", "mine again\n"]


def test_only_output_restores_secrets_and_only_from_the_transcript(home):
    session = edit(write(home.claude(), f"x = 1\nTOKEN = '{TOKEN}'\n"), "x = 1", "x = 2")
    assert rebuilt(home)[1] == "approximate"

    done = home.run("reconstruct", "main.py", "--output", "out.py", "--json")
    saved = home.path / "out.py"
    assert saved.read_text() == f"x = 2\nTOKEN = '{TOKEN}'\n"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert [json.loads(done.stdout)[field] for field in ("certainty", "content")] == ["exact", None]
    assert TOKEN not in done.stdout + done.stderr
    assert not any(TOKEN.encode() in f.read_bytes() for f in home.data.rglob("*") if f.is_file())

    session.path.unlink()
    assert "redacted on line 2" in home.run("reconstruct", "main.py", "--output", "late.py").stderr
    assert "[REDACTED:" in (home.path / "late.py").read_text()


def test_output_to_standard_output_prints_and_keeps_secrets_masked(home):
    write(home.claude(), f"TOKEN = '{TOKEN}'\n")
    for name in ("-", "/dev/stdout"):
        assert home.run("reconstruct", PATH, "--output", name).stdout.startswith("TOKEN = '[RED")
    assert not (home.path / "-").exists()


def test_output_spares_what_it_must_not_replace(home):
    write(home.claude(), "new\n")

    def refusal(*words):
        return home.run("reconstruct", PATH, "--output", *words, status=1).stderr

    locked = home.write("locked.py", "mine\n")
    locked.chmod(0o444)
    assert "read-only" in refusal(locked)
    assert locked.read_text() == "mine\n"
    (home.path / "link").symlink_to(home.data / "history.db")
    assert "own store" in refusal("link", "--force")
    assert "not a regular file" in refusal("/dev/stderr")
    assert f"{'n' * 300}: File name too long" in refusal("n" * 300)


def test_a_file_that_only_a_command_wrote_leads_to_that_command(home):
    home.claude("s").tool("Bash", {"command": "cat > app/main.py <<'EOF'\nonly here\nEOF"})
    command = home.run("reconstruct", PATH, status=1).stderr.split("`")[1]
    assert "only here" in home.run(*command.split()[1:]).stdout


def test_a_pipe_gets_the_bytes_as_they_were(home):
    write(home.claude(), "a\r\n\x1b[1mb")
    done = subprocess.run([RECALL, "file", "main.py"], capture_output=True, check=True)
    assert done.stdout == b"a\r\n\x1b[1mb"
