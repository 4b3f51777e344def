"""Floors for how well search ranks a small made-up history, with the real model.

The queries in accuracy/ are model-labelled, and some were chosen because one weight decides them.
So the scores reveal damage, but are no benchmark and nothing to fit the weights to.
"""

import json
import re
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

import pytest

from recall import Recall
from recall.search import ranking

DATA = Path(__file__).with_name("accuracy")
QUERIES = tomllib.loads((DATA / "queries.toml").read_text(encoding="utf-8"))

# The hit rates are over all queries; a kind's score is its mean reciprocal rank. The int8 model's
# vectors differ between processors, so each hybrid floor lets at least one first hit slip.
FLOORS = {
    "keyword": {
        "hit@1": 0.56,  # measured: 0.575
        "hit@5": 0.88,  # 0.900
        "paraphrase": 0.39,  # 0.411
        "question": 0.77,  # 0.794
        "keywords": 0.92,  # 0.938
        "exact": 0.95,  # 1.000
        "time": 0.72,  # 0.792
    },
    "hybrid": {
        "hit@1": 0.71,  # 0.750
        "hit@5": 0.97,  # 1.000
        "paraphrase": 0.865,  # 0.900
        "question": 0.79,  # 0.836
        "keywords": 0.74,  # 0.781
        "exact": 0.95,  # 1.000
        "time": 0.62,  # 0.688
    },
}

# Not _SIZE alone: here it only settles near ties, which another processor may settle differently.
DAMAGES = [
    ("_PROMPT", "_TOPIC", "_SPREAD", "_NEARNESS", "_SIZE"),
    ("_MESSAGE_WORDS",),
    ("_PROMPT",),
    ("_TOPIC",),
    ("_SPREAD",),
    ("_TOOLS",),
    ("_NEARNESS",),
    ("_PHRASE",),
    ("_WHEN",),
]


@pytest.fixture(autouse=True)
def history(home, model):
    write_history(home)
    home.run("index", "--wait")


def write_history(home):
    # Counted back from now, and off the whole days at which spans such as "yesterday" end.
    today = datetime.now(UTC) - timedelta(hours=6)
    for block in (DATA / "sessions.txt").read_text(encoding="utf-8").split("\n= ")[1:]:
        heading, _, turns = block.strip().partition("\n")
        name, project, days, *title = heading.split(", ", 3)
        start = today - timedelta(days=int(days))
        session = home.claude(name, f"/home/dev/{project}", start.isoformat())
        for turn in re.split(r"\n(?!\| )", turns):
            mark, text = turn.split(" ", 1)
            if mark == "$":
                command, *output = text.split("\n| ")
                session.tool("Bash", {"command": command}, "\n".join(output))
            else:
                {">": session.user, "<": session.assistant}[mark](text)
        if title:
            session.append(json.dumps({"type": "ai-title", "aiTitle": title[0]}).encode() + b"\n")


def search(text, mode):
    """The ids of the first ten sessions. In this process, for speed."""
    return [hit.session.id for hit in Recall(refresh="never").search(text, mode=mode)]


def rank_of(query, mode):
    found, wanted = search(query["text"], mode), f"claude:{query['session']}"
    return found.index(wanted) + 1 if wanted in found else float("inf")


def scores(mode):
    ranks = {kind: [rank_of(query, mode) for query in QUERIES[kind]] for kind in QUERIES}
    every = [rank for of_kind in ranks.values() for rank in of_kind]
    return {
        "hit@1": fmean(rank == 1 for rank in every),
        "hit@5": fmean(rank <= 5 for rank in every),
        **{kind: fmean(1 / rank for rank in of_kind) for kind, of_kind in ranks.items()},
    }


def broken_floors(mode):
    return {name: score for name, score in scores(mode).items() if score < FLOORS[mode][name]}


def test_accuracy_stays_above_the_floors():
    assert {mode: broken_floors(mode) for mode in FLOORS} == {"keyword": {}, "hybrid": {}}


def test_the_command_ranks_as_is_measured_here(home):
    for kind, mode in (
        ("paraphrase", "hybrid"),
        ("question", "hybrid"),
        ("keywords", "keyword"),
        ("exact", "keyword"),
        ("time", "keyword"),
    ):
        query = QUERIES[kind][0]
        found = [hit["session"] for hit in home.results("search", "--mode", mode, query["text"])]
        assert found == search(query["text"], mode)
        assert f"claude:{query['session']}" in found[:5]


def test_weights_at_zero_break_a_floor(monkeypatch):
    unnoticed = []
    for weights in DAMAGES:
        with monkeypatch.context() as patch:
            for weight in weights:
                patch.setattr(ranking, weight, 0)
            if not any(map(broken_floors, FLOORS)):
                unnoticed.append(weights)
    assert unnoticed == []
