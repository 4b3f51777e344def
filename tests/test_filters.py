"""The shared filters and times. They apply before ranking."""

import subprocess
from datetime import UTC, datetime
from unicodedata import normalize

import pytest
from support.in_process import caller

from recall import Recall, times


def found(home, *words):
    return {hit["session"] for hit in home.search("needle", *words)}


def test_projects_by_path_name_glob_subfolder_and_worktree(home):
    main, tree = home.path / "code/acme-api", home.path / "trees/hotfix"
    (main / "app").mkdir(parents=True)
    for command in ("init", "commit --allow-empty -m first", f"worktree add {tree}"):
        git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *command.split()]
        subprocess.run(git, cwd=main, check=True, capture_output=True)
    acme = {home.claude(project=place).user("needle").id for place in (main, main / "app", tree)}
    other = home.claude(project=f"{main}-docs").user("needle").id

    for typed in (main, "acme-api", "ACME-API", "~/code/acme-api/", "*-api", tree):
        assert found(home, "--repo", typed) == acme, typed
    assert found(home, "--project", "acme*") == acme | {other}
    assert {hit["session"] for hit in home.results("needle", "--cwd", cwd=tree)} == acme
    assert found(home, "--repo", "nowhere") == set()


@pytest.mark.parametrize(("on_disk", "recorded"), [("NFD", "NFC"), ("NFC", "NFD")])
@pytest.mark.parametrize("inside", [".git/HEAD", "notes.txt"])
def test_accents_match_however_they_are_composed(home, monkeypatch, on_disk, recorded, inside):
    name = normalize(on_disk, "ドライブ/café")
    home.write(f"{name}/{inside}", "")
    folder = home.path / name
    wanted = home.claude(project=normalize(recorded, str(folder))).user("needle").id
    home.claude(start="2026-04-01T00:00:00Z").user("needle")
    monkeypatch.chdir(folder)
    history = Recall()
    for options in ({"cwd": True}, {"repo": "."}, {"repo": name}, {"repo": f"*{name[-2:]}"}):
        assert [session.id for session in history.sessions(**options)] == [wanted]
    assert home.json("last", cwd=folder)["session"]["id"] == wanted
    assert [session.id for session in Recall(confined_to=str(folder)).sessions()] == [wanted]


def test_an_id_or_name_that_exists_is_no_glob(home):
    odd = home.claude("draft[1]", "/p/app[1]").user("needle").id
    plain = home.claude("draft1", "/p/app1").user("needle").id
    assert found(home, "--session", odd) == found(home, "--repo", "app[1]") == {odd}
    assert found(home, "--session", "draft[0-9]") == found(home, "--repo", "app[0-9]") == {plain}
    home.run("purge", "--session", odd, "--yes")
    assert found(home) == {plain}


def test_times_filter_events_not_sessions_and_until_includes_its_day(home):
    session = home.claude(start="2026-03-01T23:59:00Z").user("needle early").user("needle late")

    def numbers(*words):
        return sorted(
            hit["index"] for hit in home.search("needle", "--session", session.id, *words)
        )

    assert numbers("--until", "2026-03-01") == [0]
    assert numbers("--since", "2026-03-02") == [1]
    assert numbers("--date", "2026-03-02") == [1]
    assert numbers("--since", "2026-03-01", "--until", "2026-03-02") == [0, 1]
    assert home.results("sessions", "--date", "2026-03-03") == []


def test_days_are_local(home, monkeypatch):
    home.claude(start="2026-03-01T21:30:00Z").user("needle")
    monkeypatch.setenv("TZ", "MSK-3")
    [hit] = home.search("needle", "--date", "2026-03-02")
    assert hit["time"] == "2026-03-02T00:30:00.000+03:00"
    assert home.search("needle", "--date", "2026-03-01") == []


@pytest.mark.parametrize(
    "typed",
    ["2026-01-11", "2026/1/11", "20260111", "11 Jan 2026", "January 11, 2026", " 2026.01.11"],
)
def test_spellings_of_a_day(typed):
    midnight = round(datetime(2026, 1, 11).timestamp() * 1000)
    assert times.parse_span(caller(), typed) == (midnight, midnight + 86_400_000 - 1)


@pytest.mark.parametrize(
    ("typed", "hours"), [("24h", 24), ("7d", 168), ("2W", 336), ("3 hours ago", 3), ("30 min", 0.5)]
)
def test_relative_times(typed, hours):
    assert (times.now() - times.parse_span(caller(), typed)[0]) / 3_600_000 == pytest.approx(
        hours, abs=0.01
    )


def test_a_time_with_a_zone():
    moment = datetime(2026, 1, 11, 7, 30, tzinfo=UTC).timestamp() * 1000
    assert times.parse_span(caller(), "2026-01-11T09:30+02:00") == (moment, moment)
    assert times.parse_span(caller(), "2026-01-11 07:30:00z") == (moment, moment)


def test_types_tools_sources_and_sessions(home):
    home.copy_sample("codex-0.98")
    session = home.claude("abc-1").user("needle").tool("Bash", {"command": "grep needle"}, "needle")
    session.tool("Grep", {"pattern": "needle"}, "nothing")

    def numbers(*words):
        return sorted(hit["index"] for hit in home.search("needle", "--session", "abc*", *words))

    assert numbers() == [0, 1, 2, 3]
    assert numbers("--type", "user,tool_result") == [0, 2]
    assert numbers("--tool", "ba*") == [1, 2]
    assert found(home, "--source", "claude") == {session.id}
    assert len(found(home)) == 2
    assert found(home, "--kind", "note") == set()


def test_subagents_are_searched_but_listed_only_with_all(home):
    home.copy_sample("claude")
    subagent = "claude:ae8e12ee2d4b41987"
    assert subagent in {hit["session"] for hit in home.search("limits.md")}
    for command in (["sessions"], ["session", "limits.md"]):
        assert subagent not in {session["id"] for session in home.results(*command)}
        assert subagent in {session["id"] for session in home.results(*command, "--all")}


def test_ids_may_be_cut_and_lists_print_one_that_is_unambiguous(home):
    home.claude("0123456789-first").user("one")
    home.claude("0123456789-second").user("two")
    assert "claude:0123456789-second" in home.run("show", "01234", status=1).stderr
    listed = [line.split()[2] for line in home.run("sessions").stdout.splitlines()]
    assert {home.events(name)[0]["text"] for name in listed} == {"one", "two"}
    assert home.events("0123456789-s")[0]["text"] == "two"
    assert "recall sessions" in home.run("show", "zzz", status=1).stderr
