"""Finding by words: what queries mean, and what comes first."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from recall import Recall

# A query, the text that it must put first, and a near miss that must not come before it.
AWKWARD = [
    ("c++", "port the parser to C++ this week, with templates and all the rest", "plan c"),
    ("foo-bar", "the foo-bar flag has been read from the settings since spring", "foo bar"),
    ("don't", "please don't use agents for this piece of the migration", "don t"),
    ('"unclosed', "an unclosed bracket", "closed"),
    ("src/a.py:12", "it fails at src/a.py:12 and nowhere else in the tree", "src a py 12"),
    ("--maxfail", "run it with --maxfail set to one so that it stops early", "maxfail"),
    ("UserById", "call getUserById here", "by the user, with an id"),
    ("get_order", "rename get_order", "order to get"),
    ("fetchAllRows", "rename fetch_all_rows", "fetch rows"),
    ("cafe", "meet at the café", "cafeteria"),
    ("悬空", "重跑gen-itgc后50条悬空引用", "天空悬崖"),
    ("itgc", "重跑gen-itgc后50条悬空引用", "itg"),
    ("exhaustd", "the pool is exhausted", "exhibit"),
    ("NOT AND", "NOT AND are plain words", "not this and that"),
]


def test_awkward_queries_put_their_text_first(home):
    texts = {text for _, *pair in AWKWARD for text in pair}
    for text in sorted(texts):
        home.claude().user(text)
    firsts = [home.search("--", query)[0]["snippet"] for query, _, _ in AWKWARD]
    assert firsts == [wanted for _, wanted, _ in AWKWARD]


def test_a_repair_is_announced_and_a_quoted_word_is_left_alone(home):
    home.claude().user("the pool is exhausted")
    assert "searched for: pool exhausted" in home.run("pool", "exhaustd").stderr
    assert home.search('"exhaustd"') == []


def also_searched(word, **options):
    notices = Recall().search(word, mode="keyword", **options).notices
    return next((n.partition(": ")[2] for n in notices if n.startswith("also searched")), None)


def test_slips_are_repaired_and_names_are_not(home):
    home.claude().user(
        "grade consult scalar closure prism walls packed locked parcels "
        "the timeout of a request in the queue, a deployment, separate commits, Kubernetes"
    )
    names = "gradle consul scala clojure prisma wallet packer locker parceln"
    assert [name for name in names.split() if also_searched(name)] == []
    slips = {
        "timout": "timeout", "reqeust": "request", "queeue": "queue", "seperate": "separate",
        "deploymen": "deployment", "comits": "commits", "requesy": "request",
        "kuberxnetes": "kubernetes",
    }  # fmt: skip
    assert {typed: also_searched(typed) for typed in slips} == slips


def test_a_repair_is_a_word_that_the_search_can_find(home):
    home.claude("aaaa1111", "/p/open").user("the contrast is low")
    home.claude("bbbb2222", "/p/closed").user("the contract").user("contract with initechcorp")
    assert also_searched("contraxt") == "contract"
    assert also_searched("contraxt", repo="open") == "contrast"
    assert also_searched("initechcrop") == "initechcorp"
    for options in ({"repo": "open"}, {"type": "assistant"}, {"since": "2026-04-01"}):
        assert also_searched("initechcrop", **options) is None
    home.run("purge", "--session", "bbbb2222", "--yes")
    assert also_searched("initechcrop") is None


def test_what_was_typed_is_searched_beside_its_repair(home):
    titled = home.claude().user("hello")
    titled.append(b'{"type": "custom-title", "customTitle": "contraxt"}\n')
    meant = home.claude().user("the contract")
    hits = Recall(confined_to="acme-api").search("contraxt", mode="keyword")
    assert {hit.session.id for hit in hits} == {titled.id, meant.id}


def test_phrases_alternatives_and_prefixes(home):
    red, blue = home.claude().user("red panda handler").id, home.claude().user("panda, blue red").id

    def found(query):
        return {hit["session"] for hit in home.search(query)}

    assert found("red panda") == {red, blue}
    assert found('"red panda" blue') == {red}
    assert found('"red panda"|"blue red"') == {red, blue}
    assert found("handler|blue") == {red, blue}
    setting = home.claude().user("the configuration").id
    assert found("configurat*") == {setting}
    assert "«handler»" in home.run("ha*").stdout
    assert found("hand*") == found("handle*") == {red}


def test_thinking_commands_patches_and_whole_output_are_searched(home):
    session = home.claude().user("go")
    session.append(session.line("assistant", [{"type": "thinking", "thinking": "aardvark"}]))
    session.tool("Bash", {"command": "make bandicoot"}, "filler line\n" * 50_000 + "capybara")
    session.tool("Edit", {"file_path": "/a.py", "old_string": "x", "new_string": "dingo"})
    for word, event_type in [
        ("aardvark", "thinking"),
        ("bandicoot", "tool_call"),
        ("capybara", "tool_result"),
        ("dingo", "tool_call"),
    ]:
        [hit] = home.search(word)
        assert (hit["type"], word in hit["snippet"]) == (event_type, True)


def test_a_title_finds_its_session(home):
    session = home.claude().user("go on")
    session.append(b'{"type": "custom-title", "customTitle": "Okapi launch"}\n')
    assert [(hit["session"], hit["index"]) for hit in home.search("okapi")] == [(session.id, 0)]
    session.append(b'{"type": "custom-title", "customTitle": "Gnu launch"}\n')
    assert home.search("okapi") == []


def test_a_huge_session_neither_outranks_a_short_answer_nor_fills_the_page(home):
    huge = home.claude()
    lines = [huge.line("user", f"retry item {n} then check the budget of it") for n in range(4500)]
    huge.append(b"".join(lines))
    short = home.claude().user("why is the retry budget so small?")
    others = {home.claude().user(f"a budget for {n}").id for n in range(3)}
    found = [hit["session"] for hit in home.search("retry budget")]
    assert found[0] == short.id
    assert sorted(found[1:]) == sorted({huge.id, *others})


def test_a_time_in_the_query_favours_the_sessions_of_that_time(home):
    def days_ago(days):
        start = datetime.now(UTC) - timedelta(days=days)
        return home.claude(start=start.isoformat()).user("the deploy crashed").id

    recent, fortnight, old = days_ago(1), days_ago(15), days_ago(90)
    for mention, wanted in (
        ("yesterday", recent),
        ("two weeks ago", fortnight),
        ("3 months ago", old),
    ):
        found = [hit["session"] for hit in home.search(f"deploy crash {mention}")]
        assert (found[0], len(found)) == (wanted, 3)


def test_when_no_hit_is_strong_the_output_says_so(home):
    home.claude().user("the retry budget is small")
    assert "only the nearest" in home.run("small giraffes juggle purple lanterns").stderr
    assert "only the nearest" not in home.run("retry budget").stderr


def test_a_fork_lists_what_it_copied_and_search_shows_it_once(home):
    home.copy_sample("claude")
    main, fork = "claude:f7382227", "claude:d2962d7d"
    query = '"Bursts are fine"'
    assert [hit["session"][:15] for hit in home.search(query, "--type", "user")] == [main]
    assert [hit["index"] for hit in home.search(query, "--session", fork)] == [0]
    assert home.events(fork)[0]["inherited"]


def test_a_search_recorded_in_a_transcript_is_not_found(home):
    answer = home.claude().user("the marmot cache was the cause")
    later = home.claude().user("look it up")
    later.tool("Bash", {"command": "cd /x && recall marmot | head"}, home.run("marmot").stdout)
    later.tool("mcp__recall__recall_search", {"query": "marmot"}, "marmot")
    assert [hit["session"] for hit in home.search("marmot")] == [answer.id]


def test_an_agent_does_not_find_its_own_live_context(home, monkeypatch):
    earlier, own = home.claude().user("a numbat"), home.claude().user("find the numbat")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", own.name)
    assert [hit["session"] for hit in home.search("numbat")] == [earlier.id]


def test_search_db_comes_back_after_being_deleted(home):
    home.claude().user("a tapir")
    before = home.search("tapir")
    (home.data / "search.db").unlink()
    assert home.search("tapir") == before != []


PIECES = st.sampled_from(
    [*"\"'*|()^:+-{},.\\\0 ", "AND", "NOT", "NEAR", "tapir", "悬", "é", "\udcb2"]
)


@pytest.mark.parametrize("every_hit", [False, True])
def test_no_query_raises(home, every_hit):
    home.claude().user("a tapir 悬空 NOT é")
    home.run("index")

    @settings(max_examples=400)
    @given(st.lists(PIECES | st.characters(), max_size=12).map("".join))
    def check(query):
        assume(query.strip())
        hits = history.search(query, mode="keyword", every_hit=every_hit)
        assert [hit.index for hit in hits] in ([], [0])

    with Recall(refresh="once") as history:
        check()
