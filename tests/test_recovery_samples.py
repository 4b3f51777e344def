"""Every sample home's files, against what was really on disk."""

import json
import shutil
from datetime import datetime

import pytest
from support.home import SAMPLES
from support.in_process import open_store

from recall.filters import Filters
from recall.recovery import files, saving

NAMES = sorted(
    path.parent.name
    for path in SAMPLES.glob("*/expected.json")
    if json.loads(path.read_text()).get("files")
)
UNDATED = {"codex-0.29"}


def bare(text):
    return text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")


def milliseconds(moment):
    return round(datetime.fromisoformat(moment).timestamp() * 1000)


@pytest.mark.parametrize("name", NAMES)
def test_files_come_back(home, name):
    expected = home.copy_sample(name)["files"]
    home.run("index")
    wrong = []
    with open_store() as store:
        for path, truth in expected.items():
            history = files.Files(store).history(path)
            moments = [(None, truth["content"])]
            moments += [
                (milliseconds(v["true_by"]), v["content"]) for v in truth.get("versions", ())
            ]
            for at, content in moments:
                found = saving.with_secrets(store, path, at, Filters())
                is_due = at is None or (history.until(at) and name not in UNDATED)
                if truth["recovery"] == "exact" and is_due:
                    is_right = (found.content, found.certainty) == (content, "exact")
                elif truth["recovery"] == "deleted" and at is None:
                    is_right = found.certainty == "deleted"
                else:
                    is_right = found.certainty != "exact" or (
                        content is not None and bare(found.content) == bare(content)
                    )
                if not is_right:
                    wrong.append((path, at, found.reasons, (found.content or "")[:80]))
    assert not wrong


def test_files_outlive_their_transcripts(home):
    expected = home.copy_sample("claude")["files"]["/home/dev/acme-api/app/server.py"]
    home.run("index")
    shutil.rmtree(home.path / ".claude")
    found = home.json("reconstruct", "server.py")
    assert (found["content"], found["certainty"]) == (expected["content"], "exact")
