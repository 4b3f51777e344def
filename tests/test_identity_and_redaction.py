"""Redaction changes what is shown, never what is the same; and a secret is one everywhere."""

import json
import shutil
from hashlib import sha1
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.disk import query, session_ids, texts, traces
from support.file_tools import edit, write
from support.other_versions import WITHOUT_BARE_VALUES, WITHOUT_GITHUB_RULE, other_recall

from recall.privacy.known_secrets import KnownSecrets

PASSWORD = "copper" + "7868!ed"
MARKER = "[REDACTED:secret]"


def mask(home, *patterns):
    home.write(".recall/config.toml", f"redact.patterns = {json.dumps(patterns)}")


def reveal(session, value=PASSWORD):
    return session.tool("Bash", {"command": "cat .env"}, f"DB_PASSWORD={value}\n")


def test_a_pattern_that_matches_ids_keeps_sessions_apart_and_resumable(home):
    mask(home, "[0-9a-f]{8}-[0-9a-f-]{27}")
    sessions = [home.claude(project=f"/work/{name}").user(name) for name in ("one", "two")]
    home.run("index")
    sessions[0].user("more")
    home.run("export", "--to", "backup")
    assert session_ids(home) == {session.id for session in sessions}
    assert texts(home, sessions[0].id) == ["one", "more"]
    shutil.rmtree(home.data)
    home.run("index")
    assert home.json("import", "--from", "backup")["events"] == 0


def test_a_new_pattern_that_matches_a_path_doubles_nothing(home):
    session = write(home.claude(), "a\n", "/work/bigcorp/a.py")
    home.run("index")
    mask(home, "bigcorp")
    home.run("purge", "--secrets", "--yes")
    write(session, "b\n", "/work/bigcorp/b.py")
    home.run("index", "--reset")
    assert [event["superseded"] for event in home.events(session.id)] == [False] * 4
    assert "bigcorp" not in traces(home.data)


def test_masked_projects_and_files_stay_apart_and_can_be_typed(home):
    mask(home, r"client-\d+")
    sessions = {}
    for name in ("client-1", "client-2"):
        (home.path / name).mkdir()
        sessions[name] = home.claude(project=home.path / name).user("hello")
        write(sessions[name], name[-1], f"{home.path}/{name}/a.py")
        home.run("index")
        sessions[name].user("more")
    assert len(home.results("projects")) == 2
    assert "client-" not in traces(home.data)
    inside = {"cwd": home.path / "client-1"}
    assert home.json("last", **inside)["session"]["id"] == sessions["client-1"].id
    for typed in ("./a.py", "a.py", "client-1/a.py"):
        assert home.run("file", typed, **inside).stdout == "1"
    home.write("client-1/a.py", "broken")
    home.run("reconstruct", "a.py", "--output", "a.py", **inside)
    assert (home.path / "client-1/a.py").read_text() == "1"
    assert [s["id"] for s in home.results("sessions", "--repo", "client-2")] == [
        sessions["client-2"].id
    ]
    home.run("purge", "--project", home.path / "client-2", "--yes")
    assert session_ids(home) == {sessions["client-1"].id}


@pytest.mark.parametrize("line", ["/home/dev/bigcorp", "big*"])
@pytest.mark.parametrize("is_stored_first", [False, True])
def test_a_pattern_does_not_switch_an_ignore_rule_off(home, line, is_stored_first):
    mask(home, "bigcorp")
    session = home.claude(project="/home/dev/bigcorp").user("wombat")
    if is_stored_first:
        home.run("index")
    home.write(".recall/.recallignore", line)
    home.run("index")
    session.user("numbat")
    assert ("covers 1 stored event" in home.run("doctor").stdout) == is_stored_first
    home.run("purge", "--ignored", "--yes")
    assert not [word for word in ("wombat", "numbat") if word in traces(home.data)]


def test_patterns_hold_under_recall_home_and_misplaced_ones_stop_indexing(home, monkeypatch):
    mask(home, "wombat")
    monkeypatch.setenv("RECALL_HOME", str(home.path / "store"))
    assert texts(home, home.claude().user("a wombat").id) == ["a [REDACTED:custom]"]
    for table in ("redaction", "privacy", "secrets"):
        home.write("store/config.toml", f"[{table}]\npatterns = ['numbat']")
        assert "[redact]" in home.run("index", status=1).stderr


@pytest.mark.parametrize("is_read_in_steps", [False, True])
def test_a_secret_recognised_once_is_masked_all_over_its_project(home, is_read_in_steps):
    def step():
        return is_read_in_steps and home.run("index")

    later = home.claude("a-later", start="2026-03-14T10:00:00Z").user(f"try x{PASSWORD}.")
    elsewhere = home.claude(project="/work/other").user("lotus1955!ef")
    session = home.claude().user(f"connect with {PASSWORD} or lotus1955!ef")
    session.append(json.dumps({"type": "ai-title", "aiTitle": f"Use {PASSWORD}"}).encode() + b"\n")
    step()
    reveal(session).assistant(f"It is `{PASSWORD}`.")
    step()
    edit(session, f"={PASSWORD}\n", "=lotus1955!ef\n")
    step()
    last = home.claude("z-last", start="2026-03-15T10:00:00Z").assistant(f'"{PASSWORD}"')

    assert texts(home, session.id)[0] == f"connect with {MARKER} or {MARKER}"
    assert home.json("show", session.id)["session"]["title"] == f"Use {MARKER}"
    assert texts(home, later.id) + texts(home, last.id) == [f"try x{MARKER}.", f'"{MARKER}"']
    assert texts(home, elsewhere.id) == ["lotus1955!ef"]
    assert "copper7868" not in traces(home.data)
    home.run("index", "--reset")
    assert not any(event["superseded"] for event in home.events(session.id))
    home.run("export", "--to", "backup")
    assert query(home.path / "backup", "SELECT key FROM meta WHERE key GLOB 'secrets*'") == []


def test_an_ordinary_word_or_a_reference_does_not_spread(home):
    session = reveal(reveal(home.claude(), "swordfish"))
    edit(session, PASSWORD, "${DB_PASSWORD}").assistant("swordfish is in ${DB_PASSWORD}")
    assert texts(home, session.id)[-1] == "swordfish is in ${DB_PASSWORD}"


def test_names_and_longer_words_in_code_are_left_alone(home):
    session = reveal(reveal(home.claude(), "test123"), "postgres_password")
    edit(reveal(session), PASSWORD, "DB_PASSWORD_V2")
    code = "from settings import DB_PASSWORD_V2, postgres_password; x = test12345"
    assert texts(home, session.assistant(f"{code} -ptest123").id)[-1] == f"{code} -p{MARKER}"


def test_a_secret_in_an_ignored_file_is_known_elsewhere_and_in_a_url(home):
    home.write(".recall/.recallignore", ".env")
    session = reveal(home.claude()).assistant(f"./connect {PASSWORD} x/{quote(PASSWORD)}")
    assert texts(home, session.id) == [f"./connect {MARKER} x/{MARKER}"]


def test_purge_masks_a_known_secret_that_an_older_recall_stored(home):
    session = reveal(home.claude())
    home.run("index")
    session.user(f"again {PASSWORD}")
    with other_recall(home, {"recall.privacy.known_secrets._SHORTEST": "99"}):
        assert PASSWORD in texts(home, session.id)[-1]
    home.run("purge", "--secrets", "--yes")
    assert texts(home, session.id)[-1] == f"again {MARKER}"


def test_many_tokens_do_not_push_a_password_out():
    known = KnownSecrets(bytes(32), [])
    known.learn({PASSWORD.encode(): "secret"} | {b"eyJ%d.e30" % n: "jwt" for n in range(2100)})
    assert known.redact(PASSWORD.encode()).decode() == MARKER


def test_events_that_the_first_release_stored_under_a_masked_path_are_not_doubled(home):
    mask(home, "bigcorp")
    session = write(home.claude(), "a\n", "/work/bigcorp/a.py")
    as_then = {
        "recall.worker.normalise._change": "lambda *args, old=old: (c := old(*args))._replace("
        "path=c.path.replace('bigcorp', '[REDACTED:custom]'))"
    }
    with other_recall(home, as_then):
        home.run("index")
    home.run("index", "--reset")
    assert [event["superseded"] for event in home.events(session.id)] == [False] * 2
    assert home.run("file", "/work/bigcorp/a.py").stdout == "a\n"


def test_a_known_secret_is_masked_in_an_import_and_restored_to_a_saved_file(home):
    theirs = home.claude().user(f"it was {PASSWORD}")
    home.run("export", "--to", "backup")
    theirs.path.unlink()
    shutil.rmtree(home.data)
    write(reveal(home.claude()), f"connect({PASSWORD!r})\n")
    home.run("import", "--from", "backup")
    assert texts(home, theirs.id) == [f"it was {MARKER}"]
    home.run("reconstruct", "main.py", "--output", "saved.py")
    assert (home.path / "saved.py").read_text() == f"connect({PASSWORD!r})\n"


def test_an_upgrade_spreads_what_its_new_rules_recognise(home):
    token = "ghp_" + "r8Kq2ZxW7mN4vB1cT6yH3jL9sD5fG0aP2eUi"
    session = home.claude().user(f"x{token}").user(token)
    with other_recall(home, WITHOUT_GITHUB_RULE):
        home.run("index")
    session.path.unlink()
    assert texts(home, session.id) == ["x[REDACTED:github-token]", "[REDACTED:github-token]"]


@pytest.mark.parametrize("is_upgrade", [False, True])
def test_a_bare_value_is_a_secret_if_its_command_or_file_says_so(home, is_upgrade):
    made, kept, commit = (sha1(word).hexdigest() for word in (b"made", b"kept", b"commit"))
    session = home.claude().tool("Bash", {"command": "openssl rand -hex 20"}, f"{made}\n")
    session.tool("Bash", {"command": "git rev-parse HEAD"}, f"{commit}\n")
    write(session, f"{kept}\n", "/home/dev/acme-api/config/master.key").assistant(f"Use {made}.")
    if is_upgrade:
        with other_recall(home, WITHOUT_BARE_VALUES):
            home.run("index")
        session.path.unlink()
    assert texts(home, session.id)[-1] == f"Use {MARKER}."
    assert [value in traces(home.data) for value in (made, kept, commit)] == [False, False, True]


_PIECES = st.text("ab1!é \n", max_size=30)


@given(st.lists(st.from_regex(r"[ab]1[ab1!]{8,12}", fullmatch=True), max_size=4), _PIECES, _PIECES)
def test_known_values_and_nothing_else_are_found(values, before, after):
    known = KnownSecrets(bytes(32), [])
    known.learn({value.encode(): "secret" for value in values})
    text = (before + "".join(values) + after).encode()
    expected = {
        (at, at + len(value))
        for value in {*values, *map(quote, values)}
        for at in range(len(text))
        if text.startswith(value.encode(), at)
    }
    assert {(start, end) for start, end, _ in known.find(text)} == expected
