"""Finding by meaning, with the real model."""

import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.in_process import caller

from recall import Recall
from recall.embedding import encoder, models
from recall.store.index import vectors

TOPICS = {
    "the car would not start": "My automobile's engine refuses to turn over in the morning.",
    "website loads slowly": "Pages take ages to render in the browser; latency is terrible.",
    "forgot my login": "I cannot remember the password for my account and need to reset it.",
}
NO_HUB = {"HF_HUB_OFFLINE": "1"}


@pytest.fixture
def topics(home, model):
    sessions = {query: home.claude().user(text).id for query, text in TOPICS.items()}
    home.run("index", "--wait")
    return sessions


def vector_count(home):
    return home.json("status")["vectors"]


def test_a_paraphrase_is_found_without_a_shared_word(home, topics):
    for mode, (query, session) in zip(
        ("hybrid", "semantic", "hybrid"), topics.items(), strict=True
    ):
        assert home.search(query) == []
        assert home.results(query, "--mode", mode)[0]["session"] == session


def test_running_the_model_writes_nothing_outside_the_store(home, topics):
    assert home.results("search", "--mode", "semantic", "anything")
    assert {path.name for path in home.path.iterdir()} == {".claude", ".local"}


def test_filters_apply_before_the_nearest_are_chosen(home, model):
    crowd = home.claude(project="/big")
    crowd.append(b"".join(crowd.line("user", "the car would not start") for _ in range(500)))
    wanted = {home.claude(project="/small").user(f"bake bread {n}").id for n in range(3)}
    home.run("index", "--wait")
    for words, sessions in ((["--repo", "/small"], wanted), ([], wanted | {crowd.id})):
        assert {hit["session"] for hit in home.results("vehicle trouble", *words)} == sessions


def test_what_has_no_vector_yet_is_found_by_its_words_and_search_says_so(home, topics):
    fresh = home.claude().user("the engine of the ferry is loud on the night crossing")
    done = home.run("--json", "loud ferry engine")
    assert json.loads(done.stdout)["results"][0]["session"] == fresh.id
    [notice] = done.stderr.splitlines()
    assert "lacks 1 message" in notice


def test_without_the_model_search_answers_by_words_and_says_why(home):
    session = home.claude().user("a tapir")
    offline = {**os.environ, **NO_HUB}
    assert "cannot fetch" in home.run("index", "--wait", status=1, env=offline).stderr
    done = home.run("--json", "tapir", "--mode", "semantic", env=offline)
    assert json.loads(done.stdout)["results"][0]["session"] == session.id
    [notice] = done.stderr.splitlines()
    assert "words only: cannot fetch" in notice
    assert "cannot fetch" in home.run("doctor", status=1).stdout


def test_the_same_words_are_embedded_once_even_across_a_reset(home, topics):
    home.claude().user(TOPICS["forgot my login"])
    home.run("index", "--reset", "--wait")
    assert vector_count(home) == len(TOPICS)
    assert (
        home.results("the car would not start")[0]["session"] == topics["the car would not start"]
    )


def test_another_model_embeds_afresh_and_vectors_are_never_mixed(home, model, topics):
    other = shutil.copytree(model, home.path / "other-model")
    (other / "1_Pooling").mkdir()
    (other / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    query, session = next(iter(topics.items()))
    before = home.results(query)[0]

    home.write(".recall/config.toml", f'model = "{other}"')
    done = home.run("--json", query)
    assert json.loads(done.stdout)["results"][0] == before
    assert f"`recall index --wait` embeds everything again with {other}" in done.stderr
    assert "the store keeps its model" in home.run("doctor").stdout
    home.run("index", "--wait")
    after = home.results(query)[0]
    assert (after["session"], vector_count(home)) == (session, len(TOPICS))
    assert after["score"] != before["score"]

    home.write(".recall/config.toml", 'model = "./missing"')
    assert "does not exist" in home.run("index", "--wait", status=1).stderr
    home.write(".recall/config.toml", "")
    home.run("index", "--wait")
    assert home.results(query)[0] == after
    home.run("index", "--wait", env=os.environ | {"RECALL_MODEL": "all-MiniLM-L6-v2"})
    assert home.results(query)[0] == before


def test_other_weights_in_the_models_folder_wait_for_the_same_step(home, model, monkeypatch):
    monkeypatch.setenv("RECALL_MODEL", str(model))
    home.claude().user("my automobile")
    home.run("index", "--wait")
    os.utime(model / "onnx/model_quantized.onnx", (0, 0))
    Recall().admin.embed()  # as the background process does
    assert "words only: the model's files have changed" in home.run("car").stderr
    home.run("index", "--wait")
    assert home.results("car")


@given(
    st.lists(
        st.sampled_from(["word", "longer-word.", " ", "\n", "\n\n", "x" * 300, "悬空。"]),
        max_size=80,
    )
)
def test_passages_keep_every_character_and_stay_short(pieces):
    text = "".join(pieces)
    found = vectors.split_passages(text)
    assert "".join("".join(passage.split()) for *_, passage in found) == "".join(text.split())
    assert all(len(passage) <= 500 for *_, passage in found)


@pytest.mark.slow
def test_the_onnx_vectors_agree_with_sentence_transformers(model):
    library = pytest.importorskip("sentence_transformers")
    texts = [*TOPICS, *TOPICS.values(), "def get_user(id): return db[id]  # café"]
    expected = library.SentenceTransformer(models.DEFAULT_MODEL).encode(
        texts, normalize_embeddings=True
    )
    ours = encoder.load(models.named(caller(), ""))
    assert (
        min(ours.encode(text) @ vector for text, vector in zip(texts, expected, strict=True)) > 0.98
    )


@pytest.mark.slow
def test_the_multilingual_model_finds_across_languages(home, monkeypatch):
    pytest.importorskip("sentence_transformers")
    monkeypatch.setenv("RECALL_MODEL", "paraphrase-multilingual-MiniLM-L12-v2")
    sessions = [home.claude().user(text).id for text in TOPICS.values()]
    home.run("index", "--wait")
    queries = ["汽车发动不了", "die Webseite lädt langsam", "забыл пароль"]
    assert [home.results(query)[0]["session"] for query in queries] == sessions
