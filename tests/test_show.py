"""Reading a transcript, whole and in parts."""

import shlex

import pytest


@pytest.fixture
def session(home):
    transcript = home.claude()
    for turn in range(4):  # turn N is events 4N to 4N + 3
        transcript.user(f"prompt {turn}").tool("Bash", {"command": "ls"}, "x" * 3000)
        transcript.assistant(f"reply {turn}")
    return transcript


@pytest.mark.parametrize(
    ("suffix", "options", "numbers"),
    [
        ("", "", [0, 3, 4, 7, 8, 11, 12, 15]),
        ("", "--with-tools", list(range(16))),
        ("", "--range 4:8", [4, 7, 8]),
        ("", "--range 5:6", [5, 6]),
        ("", "--range 2", [2]),
        ("", "--range :-9", []),
        ("", "--range -3:", [11, 12, 15]),
        ("", "--range 14: --full", [14, 15]),
        ("", "--type user", [0, 4, 8, 12]),
        ("#6", "", [4, 6, 7]),
        ("#8", "--context 1", [4, 7, 8, 11, 12, 15]),
    ],
)
def test_parts(home, session, suffix, options, numbers):
    shown = home.json("show", session.id + suffix, *options.split())
    assert [event["index"] for event in shown["results"]] == numbers
    assert shown["session"]["id"] == session.id


def test_what_is_cut_gives_the_command_for_the_rest(home, session):
    shown = home.run("show", session.id, "--with-tools").stdout
    assert "x" * 3000 not in shown
    command = shown.partition("[cut: ")[2].partition("]")[0]
    assert "x" * 3000 in home.run(*shlex.split(command)[1:]).stdout

    done = home.run("show", session.id, "--max-chars", 300)
    assert len(done.stdout) <= 300
    assert "reply 3" not in done.stdout
    assert "--offset" in done.stderr


def test_a_long_session_is_outlined_unless_asked_for(home):
    transcript = home.claude()
    for turn in range(70):
        transcript.user(f"prompt {turn}").assistant("working").assistant("done " * 100)
    done = home.run("show", transcript.id)
    assert "prompt 69" in done.stdout
    assert "working" not in done.stdout
    assert "outline" in done.stderr
    assert len(home.events(transcript.id)) == 210


def test_a_missing_event_and_a_bad_range_are_explained(home, session):
    assert "its last is 15" in home.run("show", f"{session.id}#99", status=1).stderr
    assert "305:315" in home.run("show", session.id, "--range", "a-b", status=2).stderr


def test_a_part_with_nothing_in_it_says_so(home, session):
    assert "no event" in home.run("show", session.id, "--range", "300:400").stderr
