"""Input past a limit is refused and costs nothing else, all within 1 GB of memory."""

import random
import resource
import subprocess
import sys

import pytest
from support.disk import texts
from support.home import RECALL
from support.proofs import effort

from recall.search.query import MAX_QUERY_LENGTH
from recall.worker.line_reader import MAX_LINE_BYTES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

MEGABYTE = 1 << 20


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def capped(home, *words, **options):
    return home.run(*words, preexec_fn=cap_memory, **options)


def test_a_line_past_the_limit_is_skipped_and_named(home):
    session = home.claude().user("before")
    with session.path.open("r+b") as file:  # sparse, so it takes no room
        file.seek(effort(MAX_LINE_BYTES * 2, 2 << 30))
        file.write(b"\n")
    assert "line 2: longer than the limit of 64 MB" in capped(home, "index").stderr
    assert texts(home, session.user("after").id) == ["before", "after"]


def test_a_line_just_within_the_limit_is_stored(home):
    size = effort(4 * MEGABYTE, MAX_LINE_BYTES - 1000)
    home.claude().tool("Bash", {"command": "cat"}, "some long log " * (size // 14) + "wombat")
    assert capped(home, "index").stderr == ""
    assert "wombat" in capped(home, "search", "--mode", "keyword", "wombat").stdout


@pytest.mark.parametrize("depth", [150, 900, 1_000_000])
@pytest.mark.parametrize("brackets", [("[", "]"), ('{"a":', "}")])
def test_deep_nesting_costs_only_its_line(home, depth, brackets):
    session = home.claude().user("before")
    line = session.line("assistant", [{"type": "tool_use", "name": "X", "input": {"a": "DEEP"}}])
    nested = brackets[0] * depth + "1" + brackets[1] * depth
    session.append(line.replace(b'"DEEP"', nested.encode())).user("after")
    capped(home, "index")
    stored = texts(home, session.id)
    assert (stored[0], stored[-1]) == ("before", "after")


def test_a_query_past_the_limit_is_refused(home):
    home.claude().user("wombat")
    longest = "|".join(["wombat", *(f"w{n}*" for n in range(999))])[:MAX_QUERY_LENGTH]
    assert "wombat" in capped(home, "search", "--mode", "keyword", longest).stdout
    refused = capped(home, "search", "x " * 50_000, status=2)
    assert f"the limit is {MAX_QUERY_LENGTH:,}" in refused.stderr


@pytest.mark.parametrize(
    "piece",
    ["-----BEGIN PRIVATE" + " KEY----- ", "password=", "://a:b", "curl -u a:", "\x1b[0m", "eyJa."],
)
def test_text_made_to_look_like_secrets_throughout_is_stored(home, piece):
    home.claude().user(piece * (effort(100_000, 2 * MEGABYTE) // len(piece)) + "\n. wombat")
    assert capped(home, "index").stderr == ""
    assert home.search("wombat")


def peak_bytes(*words):
    """Of the largest process. Started from a small one, since Linux counts a parent's memory."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, RECALL, *words]
    output = subprocess.check_output(command, preexec_fn=cap_memory)
    return int(output.split()[-1]) * 1024


def test_memory_stays_flat_as_one_session_grows(home):
    chance, session = random.Random(0), home.claude("large")
    outputs = [" ".join(f"w{chance.randrange(9999)}" for _ in range(1200)) for _ in range(300)]
    peaks = []
    for size in effort((12, 36), (100, 1024)):
        while session.path.stat().st_size < size * MEGABYTE:
            session.user("go on").tool("Bash", {"command": "make"}, chance.choice(outputs))
        session.user(f"wombat{size}")
        peaks.append(peak_bytes("index", "--reset"))
        assert f"«wombat{size}»" in capped(home, "search", "--mode=keyword", f"wombat{size}").stdout
        print(f"figure: peak memory {peaks[-1] // MEGABYTE} MB for a session of {size} MB")
    assert peaks[1] < 2 * peaks[0] + 50 * MEGABYTE
