"""Each home in tests/samples gives what its expected.json says."""

import pytest
from support.home import SAMPLES

NAMES = sorted(path.parent.name for path in SAMPLES.glob("*/expected.json"))


def native(full_id):
    return full_id and full_id.partition(":")[2]


def contents(home):
    files = (path for path in home.path.rglob("*") if home.data not in path.parents)
    return {path: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("name", NAMES)
def test_sample(home, name):
    expected = home.copy_sample(name)
    before = contents(home)
    assert home.run("index").stderr == ""
    assert contents(home) == before
    found = {native(s["id"]): s for s in home.results("sessions", "--all", "--kind", "session")}
    # Claude Code 1.0 gives its subagents no id.
    unnamed = set(found) - {session["id"] for session in expected["sessions"]}
    assert len(found) == len(expected["sessions"])

    for wanted in expected["sessions"]:
        session = found[unnamed.pop() if wanted["id"] == "inline-sidechain" else wanted["id"]]
        events = [event for event in home.events(session["id"]) if not event["inherited"]]
        assert session["source"] == expected["source"].removesuffix("-code")
        assert session["project"] == wanted["project"]
        assert native(session["parent"]) == wanted["parent"]
        assert session["relation"] == wanted["relation"]
        assert wanted["title"] in (None, session["title"])
        assert [e["text"] for e in events if e["type"] == "user"] == wanted["user_prompts"]
        if task := wanted.get("task_from_parent"):
            assert [e["text"] for e in events if e["type"] == "task"] == [task]

    for word in expected.get("only_in_boilerplate", []) + expected.get(
        "only_in_unlisted_bubbles", []
    ):
        assert home.search(f'"{word}"', "--kind", "session") == []
    for word in expected.get("only_in_tool_calls", []):
        assert {hit["type"] for hit in home.search(f'"{word}"')} - {"tool_call"} <= {"tool_result"}
        assert home.search(f'"{word}"')
