"""Writing and installing plugins, and what the sandbox keeps them from."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.agent_databases import connect
from support.home import REPOSITORY

from recall.worker import contract, sandbox
from recall.worker.sandbox import Sandbox


def plugin(body, name="probe", function="line = function(line, st)", more='kind = "line"'):
    return f"""return {{ id = "{name}", roots = {{ "~/logs" }}, {more}, {function}
      {body}
    end }}"""


ECHO = "st.id = st.basename; return { role = 'user', text = line }"


def test_the_tutorial(home):
    page = (REPOSITORY / "docs/plugins.md").read_text().partition("## Reference")[0]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    home.write(".helper/chats/monday.jsonl", blocks["json"])
    home.write("helper.lua", blocks["lua"])
    assert len(blocks["lua"].splitlines()) <= 20
    for step in blocks["console"].split("$ recall ")[1:]:
        command, *expected = step.splitlines()
        printed = home.run(*command.split()).stdout.splitlines()
        assert set(expected) <= set(printed), printed
    assert [hit["session"] for hit in home.search("lockfile")] == ["helper:monday"]


@pytest.mark.parametrize("broken", ["return {", plugin("return st.no.such")])
def test_a_search_names_a_plugin_for_as_long_as_it_fails(home, broken):
    home.claude().user("needle")
    home.write("logs/a.jsonl", "needle\n")
    home.write(".recall/plugins/probe.lua", broken)
    for _ in range(2):  # the second has nothing to index
        assert "the plugin probe.lua fails" in home.run("needle").stderr
    home.write(".recall/plugins/probe.lua", plugin(ECHO))
    assert "probe.lua" not in home.run("needle").stderr


def test_an_integer_too_large_for_lua_arrives_as_a_float(home):
    body = """local big = "1" .. ("0"):rep(30)
      st.id = "a"
      return { text = recall.json(big) .. " " .. recall.json(big, "a") }"""
    home.write("logs/a", "one\n")
    home.write(".recall/plugins/p.lua", plugin(body))
    assert home.events("probe:a")[0]["text"] == "1e+30 1e+30"


def test_the_scaffold_works_and_a_changed_plugin_reads_again(home):
    path = home.run("plugin", "new", "Notes").stdout.strip()
    sample = home.write(".notes/a.jsonl", '{"role": "user", "text": "manatees", "cwd": "/a"}\n')
    (tried,) = home.results("plugin", "test", path, sample)
    assert (tried["id"], tried["project"]) == ("notes:a", "/a")
    assert "already" in home.run("plugin", "new", "notes", status=1).stderr
    assert home.search("manatees")

    source = home.config / "plugins/notes.lua"
    source.write_text(source.read_text().replace("text = recall", "text = 'walrus ' .. recall"))
    assert home.search("walrus")
    home.run("plugin", "remove", "notes")
    assert "notes" not in [row["id"] for row in home.results("plugin", "list")]
    assert source.with_suffix(".lua.old").exists()
    assert home.search("walrus")


def test_a_dry_run_names_lua_lines_and_stores_nothing(home):
    home.write("logs/a", "one\ntwo\n")
    home.write("p.lua", plugin("print('seen'); if line == 'two\\n' then x.y = 1 end " + ECHO))
    done = home.run("plugin", "test", "p.lua", status=1)
    assert "line 2: p.lua:2: attempt to index" in done.stderr
    assert "one" in done.stdout
    assert "seen" in done.stderr and "seen" not in done.stdout
    assert not home.data.exists()
    home.write("p.lua", "\n\nreturn {{")
    assert "p.lua:3:" in home.run("plugin", "test", "p.lua", status=1).stderr


def test_a_bundled_source_is_replaced_only_on_request(home):
    chat = home.claude().user("manatees")
    home.write("logs/a", "narwhal\n")
    home.write(".recall/plugins/claude.lua", plugin(ECHO, "claude"))
    assert home.run("index").stderr == ""
    assert [s["id"] for s in home.results("sessions")] == [chat.id]
    assert "plugin" not in home.run("doctor").stdout
    refused = home.run("plugin", "install", home.config / "plugins/claude.lua", status=1)
    assert "--replace" in refused.stderr

    assert "~/logs" in home.run("plugin", "install", "claude", "--replace").stdout
    chat.user("beluga")
    assert [hit["session"] for hit in home.search("narwhal|beluga")] == ["claude:a"]
    home.run("plugin", "remove", "claude")
    assert home.search("beluga")


WITH_A_PART = 'local word = recall.part("word") ' + plugin("st.id = 'a' return { text = word }")


def test_parts_are_installed_watched_and_removed_with_their_plugin(home):
    home.write("logs/a", "one\n")
    home.write("draft.lua", WITH_A_PART)
    home.write("draft/word.lua", 'recall.part("count") return "walrus" .. recall.part("count")')
    home.write("draft/count.lua", "runs = (runs or 0) + 1 return runs")
    assert "walrus1" in home.run("plugin", "test", "draft.lua").stdout
    home.run("plugin", "install", "draft.lua")
    assert home.search("walrus1")

    (home.config / "plugins/probe/count.lua").write_text("\nreturn {{")
    assert "probe/count.lua:2:" in home.run("index", status=1).stderr
    (home.config / "plugins/probe/count.lua").write_text("return 2")
    assert home.search("walrus2")
    home.run("plugin", "remove", "probe")
    assert {path.name for path in home.config.glob("plugins/*")} == {"probe.lua.old", "probe.old"}


@pytest.mark.parametrize(
    ("file", "code", "complaint"),
    [
        ("p.lua", 'recall.part("../word")', "only letters"),
        ("p.lua", 'recall.part("link")', "must not be a link"),
        ("linked.lua", 'recall.part("word")', "must not be a link"),
        ("p/...lua", 'recall.part("word")', "hidden file"),
        ("p.lua", 'recall.part("absent")', "no p/absent.lua"),
        ("p.lua", 'recall.part("loop")', "loads itself"),
        ("p.lua", plugin('recall.part("word")'), "while the plugin loads"),
        ("p.lua", 'recall.bundled("agent2")', "cannot read it"),
    ],
)
def test_what_cannot_be_loaded(home, file, code, complaint):
    home.write("logs/a", "one\n")
    home.write("p/word.lua", "return 1")
    home.write("p/loop.lua", 'return recall.part("loop")')
    (home.path / "p/link.lua").symlink_to(home.write("word.lua", "return 1"))
    (home.path / "linked").symlink_to("p")
    assert complaint in home.run("plugin", "test", home.write(file, code), status=1).stderr


@pytest.mark.parametrize(
    "text",
    [None, (REPOSITORY / "plugins/claude.lua").read_text(), 'return recall.bundled("claude")'],
    ids=["copied by install", "copied without its parts", "built on it"],
)
def test_a_replacement_for_a_bundled_plugin_has_its_parts(home, text):
    if text:
        home.write(".recall/plugins/claude.lua", text)
    home.run("plugin", "install", "claude", "--replace")
    assert (home.config / "plugins/claude/transcript.lua").exists() == (text is None)
    home.claude().user("manatees")
    assert home.search("manatees")
    (used,) = (p for p in home.results("plugin", "list") if p["id"] + p["state"] == "claudeon")
    assert not used["bundled"]


def test_a_first_contract_plugin_may_use_newer_names_for_its_own_ends(home):
    log = home.write("logs/a", "one\n")
    body = """st.id, st.kind, st.parent, st.link, st.relation = "a", "chat", line, {}, 3
      st.loop, st.count = st, (st.count or 0) + 1
      return { role = "ai", text = recall.truncate(line, 3) .. st.count, error = "none", files = 1 }
    """
    home.write(".recall/plugins/p.lua", plugin(body))
    assert home.run("index").stderr == ""
    log.write_text("one\ntwo\n")
    shown = home.json("show", "probe:a")
    assert [event["text"] for event in shown["results"]] == ["one1", "two2"]
    assert (shown["session"]["kind"], shown["session"]["parent"]) == ("session", None)


def test_nothing_outside_is_in_reach(home):
    home.write("logs/a", "x\n")
    home.write("logs/declared.txt", "declared")
    (home.path / "logs/link.txt").symlink_to(home.write("secret.txt", "secret"))
    body = """local reached, seen = {}, {}
      local function look(value, name)
        if type(value) == "userdata" then reached[#reached + 1] = name end
        if type(value) ~= "table" or seen[value] then return end
        seen[value] = true
        for key, item in pairs(value) do look(item, name .. "." .. tostring(key)) end
        look(getmetatable(value), name)
      end
      look({ _G, st, getmetatable(""), recall.json('{"a": [1, null, {}]}'),
        select(2, pcall(recall.hash)), select(2, pcall(recall.query, "SELECT 1")) }, "")
      for name in ("os io debug require package load loadfile dofile python"):gmatch("%S+") do
        reached[#reached + 1] = _G[name] and name
      end
      reached[#reached + 1] = ("").dump and "dump"
      for _, name in ipairs({ "declared.txt", "link.txt", "../secret.txt", "a" }) do
        reached[#reached + 1] = recall.read(st.dir .. "/" .. name)
      end
      reached[#reached + 1] = recall.list(st.dir .. "/..")[1]
      reached[#reached + 1] = pcall(recall.bundled, "../plugins/pi") and "code" or nil
      st.id = "a"
      return { text = table.concat(reached, " ") }"""
    more = 'kind = "line", glob = "a", side_files = { "{dir}/*.txt" }'
    home.write(".recall/plugins/p.lua", plugin(body, more=more))
    home.write(".recall/plugins/compiled.lua", b"\x1bLua\x54\0")
    assert "binary chunk" in home.run("index", status=1).stderr
    assert [event["text"] for event in home.events("probe:a")] == ["declared"]


def test_queries_reach_only_the_tables_named(home):
    db = connect(home.path / "logs/a.db")
    db.executescript(
        "CREATE TABLE open (v); CREATE TABLE tokens (v); INSERT INTO open VALUES ('fine');"
        "INSERT INTO tokens VALUES ('secret'); CREATE VIEW peephole AS SELECT v FROM tokens"
    )
    attempts = [
        "SELECT v FROM open", "SELECT v FROM tokens", "SELECT v FROM peephole",
        "SELECT (SELECT v FROM tokens) AS v", "DELETE FROM open RETURNING v",
        "ATTACH 'other.db' AS other", "VACUUM INTO 'copy.db'", "PRAGMA table_list",
        "SELECT data AS v FROM sqlite_dbpage", "SELECT load_extension('x') AS v",
        "WITH RECURSIVE n(v) AS (SELECT 1 UNION ALL SELECT v FROM n) SELECT v FROM n",
    ]  # fmt: skip
    body = f"""local messages = {{}}
      for _, sql in ipairs({{ {json.dumps(attempts)[1:-1]} }}) do
        local worked, rows = pcall(recall.query, sql)
        if worked then messages[#messages + 1] = {{ text = rows[1] and rows[1].v or sql }} end
      end
      return {{ id = "a" }}, messages"""
    more = 'kind = "sqlite", glob = "*.db", tables = { "open", "peephole" }'
    home.write(".recall/plugins/p.lua", plugin(body, function="session = function()", more=more))
    assert [event["text"] for event in home.events("probe:a")] == ["fine"]
    assert not list(home.path.glob("*.db"))


QUICK_RUNAWAYS = {
    "memory": "local t = {} while true do t[#t + 1] = ('x'):rep(1e8) end",
    "huge text": "return { text = ('x'):rep(1e8) }",
    "one text often": "local s, t = ('x'):rep(1e6), {} for i = 1, 1e5 do t[i] = s end return t",
    "shared tables": "local t = {} for _ = 1, 18 do t = { t, t, t, t } end return t",
    "cycle": "local t = {} t.files = t return t",
    "endless output": "while true do recall.emit({ id = 'a' }, { { text = ('x'):rep(1e4) } }) end",
    "loop": "while true do pcall(recall.emit, { id = '\\255' }, { '\\255' }) recall.json(line) end",
}
SLOW_RUNAWAYS = {
    "pattern": "return ('a'):rep(60):find(('a*'):rep(30) .. 'b')",
    "caught errors": "while true do pcall(error) end",
    "metamethod": "setmetatable(st, { __index = function() while true do end end }) return {}",
    "finaliser": "setmetatable({}, { __gc = function() while true do end end })"
    " for _ = 1, 1e6 do local _ = {} end",
    "side files": "while true do recall.read(st.path) end",
    "a little on each line": "for _ = 1, 3e7 do end",
}


@pytest.mark.parametrize(
    "body",
    [
        *(pytest.param(body, id=name) for name, body in QUICK_RUNAWAYS.items()),
        *(pytest.param(b, id=name, marks=pytest.mark.slow) for name, b in SLOW_RUNAWAYS.items()),
    ],
)
def test_a_runaway_plugin_is_stopped_and_named_while_others_go_on(home, body):
    chat = home.claude().user("manatees")
    home.write("logs/a", "{}\n" * 2000)
    more = 'kind = "line", side_files = { "{dir}/*" }'
    home.write(".recall/plugins/p.lua", plugin(f"st.id = 'a' {body}", "aaa", more=more))
    assert "logs/a (aaa): " in home.run("index", status=None).stderr
    assert [session["id"] for session in home.results("sessions", "--all")] == [chat.id]


@pytest.fixture
def library(tmp_path, monkeypatch):
    """The plugin library in this process, which the timer must not end."""
    monkeypatch.setattr(sandbox, "allow_time", lambda size=0: None)
    monkeypatch.setattr(sandbox.Allowance, "settle", lambda *_: None)
    (tmp_path / "library.lua").write_text("return recall")
    return Sandbox(str(tmp_path / "library.lua"))


LINES = st.sampled_from(["# A", "## B", "```", "~~~", "text", "", " ", "#tag", "é: x", "- y"])


@given(lines=st.lists(LINES, max_size=20), ending=st.sampled_from(["\n", "\r\n"]))
def test_markdown_sections_keep_every_line(library, lines, ending):
    returned = library.call(library.manifest["markdown"], ending.join(lines))
    sections = library.to_python(returned[0]) or []
    kept = [line for section in sections for line in section["text"].split("\n") if line.strip()]
    assert kept == [line for line in lines if line.strip()]


def test_the_reference_and_the_types_name_every_function(library):
    types = (REPOSITORY / "plugins/authoring/recall.d.lua").read_text()
    page = (REPOSITORY / "docs/plugins.md").read_text()
    for name in library.manifest:
        assert f"---@field {name} fun(" in types
        assert f"`recall.{name}(" in page


def test_every_bundled_source_is_documented(library):
    page = (REPOSITORY / "docs/sources.md").read_text()
    for path in map(str, (REPOSITORY / "plugins").glob("*.lua")):
        assert f"| `{contract.describe(Sandbox(path), path).id}` |" in page
