"""Session retrieval on LongMemEval-S: python bench/longmemeval.py QUESTIONS.jsonl.xz HOMES

Each question gets a home under HOMES, with its haystack written as Claude Code transcripts. The
homes are kept, because embedding them takes most of an hour on one core.
"""

import json
import lzma
import sys
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from accuracy import hit_rates
from common import print_table, recall, results


def session_name(question: dict, number: int) -> str:
    """The data set's own ids would give the answer away."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{question['question_id']} {number}"))


def write_home(home: Path, question: dict) -> None:
    folder = home / ".claude/projects/-chat"
    folder.mkdir(parents=True)
    haystack = zip(question["haystack_sessions"], question["haystack_dates"], strict=True)
    for number, (messages, date) in enumerate(haystack):
        name = session_name(question, number)
        start = datetime.strptime(date, "%Y/%m/%d (%a) %H:%M").replace(tzinfo=UTC)
        records = (
            {
                "type": message["role"],
                "uuid": f"{name}-{at}",
                "sessionId": name,
                "cwd": "/chat",
                "timestamp": (start + timedelta(seconds=at)).isoformat(),
                "message": {"role": message["role"], "content": message["content"]},
            }
            for at, message in enumerate(messages)
        )
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))


def place_of_answer(homes: Path, question: dict) -> int | None:
    home = homes / question["question_id"]
    if not home.exists():
        write_home(home, question)
    models = home / ".local/share/recall/models"
    if not models.exists():  # one download serves all
        (homes / "models").mkdir(exist_ok=True)
        models.parent.mkdir(parents=True, exist_ok=True)
        models.symlink_to(homes / "models")
    recall(home, "index", "--wait")
    right = {
        f"claude:{session_name(question, number)}"
        for number, name in enumerate(question["haystack_session_ids"])
        if name in question["answer_session_ids"]
    }
    hits = results(home, "search", "--", question["question"])
    return next((at for at, hit in enumerate(hits) if hit["session"] in right), None)


def main(questions: str, homes: str) -> None:
    places = defaultdict(list)
    with lzma.open(questions) as lines:
        for question in map(json.loads, lines):
            place = place_of_answer(Path(homes).resolve(), question)
            for group in ("all", question["question_type"]):
                places[group].append(place)
    rows = [[group, len(found), *hit_rates(found)] for group, found in sorted(places.items())]
    print_table(["Questions", "Count", "hit@1", "hit@5"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
