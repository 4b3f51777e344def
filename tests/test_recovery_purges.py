"""A file whose history a purge has cut into."""

import shutil

import pytest
from support.file_tools import PATH, edit, read, write
from support.home import PROJECT

OTHER = f"{PROJECT}/app/other.py"


def certainty(home, path=PATH, *words):
    return home.json("reconstruct", path, *words)["certainty"]


def three_days(home, middle=lambda session: edit(session, "a = 1", "a = 'walrus'")):
    write(write(home.claude("first"), "a = 1\nb = 1\n"), "x\n", path=OTHER)
    middle(home.claude("middle", start="2026-03-13T10:00:00Z"))
    return edit(home.claude("last", start="2026-03-14T10:00:00Z"), "b = 1", "b = 2")


@pytest.mark.parametrize(
    "words", [("--text", "walrus"), ("--date", "2026-03-13"), ("--session", "middle")]
)
def test_a_purged_edit_casts_doubt_on_its_file_until_it_is_read(home, words):
    last = three_days(home)
    home.run("purge", *words, "--yes")
    assert "a purge took out" in home.json("reconstruct", PATH)["reasons"][0]
    versions = home.results("file-history", PATH)
    assert [version["certainty"] for version in versions] == ["approximate", "exact"]
    assert certainty(home, OTHER) == "exact"
    read(last, "a = 3\nb = 2\n")
    assert certainty(home) == "exact"


@pytest.mark.parametrize(
    ("middle", "expected"),
    [
        (lambda s: s.tool("Bash", {"command": "sed -i s/1/walrus/ app/m*.py"}), "approximate"),
        (lambda s: read(s, "a = 'walrus'\nb = 1\n"), "approximate"),
        (lambda s: read(s, "a = 1\nb = 1\n"), "exact"),
        (lambda s: edit(s, "a = 1", "a = 2", error=True), "exact"),
    ],
)
def test_only_what_changed_the_file_or_showed_a_change_counts(home, middle, expected):
    three_days(home, middle)
    home.run("purge", "--session", "middle", "--yes")
    assert (certainty(home), certainty(home, OTHER)) == (expected, "exact")


def test_the_doubt_outlives_a_second_purge_and_a_backup(home):
    read(home.claude("earliest", start="2026-03-11T10:00:00Z"), "a = 1\nb = 1\n")
    three_days(home)
    home.run("purge", "--text", "walrus", "--yes")
    for session in ("earliest", "last"):
        home.run("purge", "--session", session, "--yes")
    home.run("export", "--to", "backup.db")
    shutil.rmtree(home.data)
    shutil.rmtree(home.path / ".claude")
    home.run("import", "--from", "backup.db")
    assert (certainty(home), certainty(home, OTHER)) == ("approximate", "exact")


def test_the_doubt_outlives_the_masking_of_the_path(home):
    three_days(home)
    home.run("purge", "--text", "walrus", "--yes")
    home.write(".recall/config.toml", "[redact]\npatterns = ['acme-api']\n")
    home.run("purge", "--secrets", "--yes")
    found = home.json("reconstruct", "main.py")
    assert "[REDACTED:" in found["path"]
    assert "a purge took out" in found["reasons"][0]


def test_an_edit_that_a_fork_copied_is_missed_too(home):
    parent = edit(write(home.claude("parent"), "a = 1\n"), "1", "'walrus'")
    home.claude("fork").append(parent.path.read_bytes())
    home.run("purge", "--text", "walrus", "--yes")
    assert certainty(home) == certainty(home, PATH, "--session", "fork") == "approximate"
