"""`mcp --repo` and `confined_to` show exactly one project."""

import pytest
from support.in_process import caller
from support.mcp_client import Wire

from recall import Recall, locks
from recall.errors import NotFoundError, UsageError


def seen(project):
    return {session.title for session in Recall(confined_to=str(project)).sessions()}


@pytest.fixture
def code(home):
    for repository in ("shop/api", "shop/api/vendor/lib", "bank/api"):
        home.write(f"code/{repository}/.git/HEAD", "")
    home.write("tree/.git", f"gitdir: {home.path}/code/shop/api/.git/worktrees/tree")
    return home.path / "code"


def test_one_project_has_its_subfolders_and_worktrees_and_nothing_else(home, code):
    own = {"code/shop/api", "code/shop/api/src/app", "tree"}
    for folder in (*own, "code/shop/api/vendor/lib", "code/bank/api", "code", "code/notes"):
        home.claude(project=home.path / folder).user(folder)
    for typed in (code / "shop/api", "shop/api", "s*/api", "tree", f"{code}/shop/a[p]i"):
        assert seen(typed) == own, typed
    assert seen(code / "shop/api/src") == {"code/shop/api/src/app"}
    assert seen(code) == {"code"}
    assert seen("nowhere") == set()
    for typed in ("api", "*", f"{code}/*/api"):
        with pytest.raises(UsageError, match=r"fits \d projects"):
            seen(typed)
    for typed in (code / "bank", "bank", "/"):
        with pytest.raises(UsageError, match="folder above projects"):
            seen(typed)


def test_a_name_does_not_come_to_mean_another_project(home, code):
    home.claude(project=code / "shop/api").user("ours")
    with Wire("--repo", "api") as wire:
        assert "ours" in wire.call("recall_sessions")
        home.claude(project=code / "bank/api").user("theirs")
        for listed in (wire.call("recall_sessions"), wire.call("recall_sessions", repo="api")):
            assert ("ours" in listed, "theirs" in listed) == (True, False)
    with Wire("--repo", "api") as wire:
        refusal = wire.call("recall_sessions", fails=True)
    assert "fits 2 projects" in refusal
    assert "bank" not in refusal


def test_a_namesake_does_not_stand_in_for_a_project_that_is_not_stored_yet(home, code):
    home.claude(project=code / "bank/api").user("theirs")
    with Wire("--repo", "api", cwd=code / "shop/api") as wire:
        assert "fits 2 projects" in wire.call("recall_sessions", fails=True)
    home.claude(project=code / "shop/api").user("ours")
    with Wire("--repo", "api") as wire, locks.hold(caller(), "index"):
        assert "may fit another project" in wire.call("recall_sessions", fails=True)


def test_repairs_ids_goals_and_parents_stay_inside(home):
    home.claude("abc-closed", "/p/closed").user("the initechcorp contrast")
    handoff = home.run("last").stdout
    home.claude("abc-open", "/p/open").user(handoff).assistant("the contract")
    child = home.claude("child", "/p/open").user("go on", forkedFrom={"sessionId": "abc-closed"})
    assert Recall().session(child.id).parent == "claude:abc-closed"
    assert "initechcorp" in Recall().handoff("abc-open").text

    confined = Recall(confined_to="/p/open")
    assert "initechcorp" not in confined.handoff("abc-open").text
    assert confined.session(child.id).parent is None
    assert confined.session("abc").id == "claude:abc-open"
    assert confined.search("initechcrop", mode="keyword").notices == []
    # Leaving it unrepaired would tell that the word occurs elsewhere.
    assert len(confined.search("contrast", mode="keyword")) == 1
    assert len(confined.sessions(repo="[oc]*")) == 2
    with pytest.raises(NotFoundError, match="sees only /p/open"):
        confined.sessions(repo="closed")
