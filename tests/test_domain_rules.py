"""A prompt, a failure and a visible event are each one thing, to every command."""

import json

import apsw
import pytest
from support.disk import query
from support.file_tools import edit, write
from support.scripted_model import ScriptedModel

from recall import records
from recall.records import EVENT_TYPES, SLASH_COMMAND, USER_SHELL, EventGroup

FAILED = "FAILED tests/test_a.py::test_sum - assert 3 == 4\n1 failed in 0.1s"
REFUSED = "The user doesn't want to proceed with this tool use."
GROUPS = {name: group for name, group in vars(records).items() if isinstance(group, EventGroup)}


@pytest.mark.parametrize("name", GROUPS)
def test_a_group_of_events_is_the_same_in_python_and_in_sql(name):
    db, group = apsw.Connection(":memory:"), GROUPS[name]
    for event in (
        (t, tool) for t in EVENT_TYPES for tool in (None, "Bash", SLASH_COMMAND, USER_SHELL)
    ):
        sql = f"SELECT {group.sql} FROM (SELECT ? AS type, ? AS tool) e"
        assert bool(db.execute(sql, event).get) == group.includes(*event)


def test_a_slash_command_is_a_prompt_in_the_outline_as_in_the_timeline(home):
    session = home.claude().user("explain the cache").assistant("It is an LRU.")
    session.user("<command-name>/fix-issue</command-name><command-args>42</command-args>")
    session.assistant("Looking.").assistant("Fixed 42.")
    outline = [event["text"] for event in home.results("show", session.id, "--outline")]
    assert outline == ["explain the cache", "It is an LRU.", "/fix-issue 42", "Fixed 42."]
    assert [entry["text"] for entry in home.results("timeline")] == outline[::2]


def test_a_failure_behind_a_pipe_is_one_everywhere_and_a_refused_command_nowhere(home):
    session = home.claude().user("run the tests")
    session.tool("Bash", {"command": "pytest | tail"}, FAILED)
    session.tool("Bash", {"command": "rm -rf build"}, REFUSED, error=True).assistant("Stopped.")
    ScriptedModel(home)

    assert [row["command"] for row in home.results("errors")] == ["pytest | tail"]
    timeline = home.results("timeline")
    assert [row["text"] for row in timeline if row["kind"] == "failure"] == ["pytest | tail"]
    for text in (
        home.run("last", "--session", session.id).stdout,
        home.run("synthesize", "--dry-run", "--full").stdout,
    ):
        assert "pytest | tail" in text and "rm -rf" not in text


def test_a_replaced_event_counts_nowhere(home):
    one = home.claude().user("wombat burrow")
    write(one, "a\n").tool("Bash", {"command": "pytest"}, FAILED, error=True)
    other = home.claude(start="2026-03-13T10:00:00Z").user("wombat burrow")
    edit(other, "a", "b").tool("Bash", {"command": "pytest"}, "2 passed").user("unrelated")

    def facts():
        related = json.dumps(home.results("related", one.id))
        return bool(home.results("errors")[0]["passed"]), other.id in related

    assert facts() == (True, True)
    query(
        home.data / "history.db",
        "UPDATE events SET standing = 2 WHERE number < 5"
        " AND session = (SELECT id FROM sessions WHERE native_id = ?)",
        (other.name,),
    )
    assert facts() == (False, False)
