"""Which file a typed path means."""

from unicodedata import normalize

import pytest
from support.file_tools import edit, write

from recall.caller import Caller
from recall.mcp import tools


def repository(home, name, seen=None):
    folder = home.path.resolve() / name
    (folder / ".git").mkdir(parents=True)
    home.write(f"{name}/src/config.py", f"{name} on disk\n")
    if seen:
        write(home.claude(project=folder), seen, path=f"{folder}/src/config.py")
    return folder


def test_a_place_is_never_another_projects_file(home):
    alpha, beta = repository(home, "alpha", "alpha\n"), repository(home, "beta")
    for words in (
        ("file", "./src/config.py"),
        ("file", "/src/config.py"),
        ("file-history", "../beta/src/config.py"),
        ("diffs", "--file", "~/src/config.py"),
        ("reconstruct", "./src/config.py", "--output", "./src/config.py", "--force"),
    ):
        done = home.run(*words, cwd=beta, status=1)
        assert f"These have that name:\n  {alpha}/src/config.py" in done.stderr
    assert (beta / "src/config.py").read_text() == "beta on disk\n"


def test_an_ending_is_looked_for_here_first_and_elsewhere_with_a_notice(home):
    alpha, beta = repository(home, "alpha", "alpha\n"), repository(home, "beta")
    notice = f"in ~/beta, so this is {alpha}/src/config.py"
    for words in (("file",), ("file-history",), ("diffs", "--file")):
        assert notice in home.run(*words, "config.py", cwd=beta).stderr
    caller = Caller(str(beta), {"HOME": str(home.path), "RECALL_BACKGROUND": "0"})
    assert notice in tools.answer(caller, None, "recall_file", {"path": "config.py"})[0]

    write(home.claude(project=beta), "beta\n", path=f"{beta}/src/config.py")
    home.run("index")
    done = home.run("file", "src/config.py", cwd=beta / "src")
    assert (done.stdout, done.stderr) == ("beta\n", "")


@pytest.mark.parametrize("is_repository", [True, False])
def test_output_replaces_a_file_with_another_projects_only_by_force(home, is_repository):
    repository(home, "alpha", "alpha\n")
    beta = repository(home, "beta")
    if not is_repository:
        (beta / ".git").rmdir()
    mine = home.write("beta/settings.py", "mine\n")
    words = ("reconstruct", "src/config.py", "--output", mine)
    assert "another project's" in home.run(*words, cwd=beta, status=1).stderr
    assert mine.read_text() == "mine\n"
    home.run(*words, "--force", cwd=beta)
    assert mine.read_text() == "alpha\n"


def test_another_worktree_is_another_place_but_the_same_project(home):
    repository(home, "other", "other\n")
    main = repository(home, "main")
    tree = main / ".claude/worktrees/topic"
    home.write(tree / ".git", f"gitdir: {main}/.git/worktrees/topic\n")
    write(home.claude(project=tree), "topic\n", path=f"{tree}/src/config.py")
    home.run("file", "./src/config.py", cwd=main, status=1)
    done = home.run("reconstruct", "src/config.py", "--output", "src/config.py", cwd=main)
    assert f"so this is {tree}/src/config.py" in done.stderr
    assert (main / "src/config.py").read_text() == "topic\n"


def test_all_spellings_of_a_place_share_one_history(home):
    real, link = repository(home, "real", "a\n"), home.path / "link"
    link.symlink_to(real)
    later = home.claude(project=link, start="2026-03-13T10:00:00Z")
    edit(later, "a", "b", path=f"{link}/src/config.py")
    for typed in ("./src/config.py", "config.py", f"{link}/src/config.py"):
        found = home.json("reconstruct", typed, cwd=real)
        assert (found["content"], found["certainty"]) == ("b\n", "exact")
    later.tool("Bash", {"command": "git stash"})
    assert home.json("reconstruct", "config.py", cwd=real)["certainty"] == "approximate"


@pytest.mark.parametrize(("on_disk", "recorded"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_may_be_composed_or_not(home, on_disk, recorded):
    folder = repository(home, normalize(on_disk, "ドライブ café"))
    project = normalize(recorded, str(folder))
    write(home.claude(project=project), "x\n", path=normalize(recorded, f"{project}/src/é.py"))
    name = normalize(on_disk, "é.py")
    target = home.write(folder / "src" / name, "mine\n")
    for typed in (f"./src/{name}", name):
        done = home.run("reconstruct", typed, "--output", target, cwd=folder)
        assert "so this is" not in done.stderr
    assert target.read_text() == "x\n"
