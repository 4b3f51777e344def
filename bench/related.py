"""Does `recall related` find the session that carries on the same work?

    python bench/related.py HOME

In a copy of HOME, each Claude Code session with four prompts or more is cut in two at its middle
prompt, and the halves get unrelated ids. Given one half, the other is the right answer, among all
of HOME's sessions. The baselines are keyword searches for the half's title and for its prompts.
If HOME has a store, its vectors are reused.
"""

import json
import os
import shutil
import sys
import uuid
from pathlib import Path

from common import environment, print_table, recall, scratch_home

from recall import Recall
from recall.filters import Filters
from recall.search import find, related
from recall.store.history import events, sessions

STORE = ".local/share/recall"
TITLE_RECORDS = (b'"type":"summary"', b'"type":"ai-title"', b'"type":"custom-title"')


def is_prompt(line):
    try:
        record = json.loads(line)
        content = record["message"]["content"]
        text = content if isinstance(content, str) else content[0]["text"]
    except (ValueError, LookupError, TypeError):
        return False
    is_typed = not (record.get("isMeta") or record.get("isCompactSummary"))
    return record.get("type") == "user" and is_typed and not text.startswith(("<", "["))


def cut_in_two(transcript):
    """The ids of the halves, or None."""
    lines = transcript.read_bytes().splitlines(keepends=True)
    prompts = [number for number, line in enumerate(lines) if is_prompt(line)]
    if len(prompts) < 4 or transcript.stem.startswith("agent-"):
        return None
    middle, name = prompts[len(prompts) // 2], str(uuid.uuid5(uuid.NAMESPACE_URL, transcript.stem))
    # A title that both halves carried would give the answer away.
    later = b"".join(line for line in lines[middle:] if not any(t in line for t in TITLE_RECORDS))
    transcript.write_bytes(b"".join(lines[:middle]))
    transcript.with_stem(name).write_bytes(later.replace(transcript.stem.encode(), name.encode()))
    return f"claude:{transcript.stem}", f"claude:{name}"


def by_keywords(store, session, text):
    filters = Filters(conversations_only=True)
    hits = find.search(
        store, filters, 15, 0, text=text[:2_000] or "?", mode="keyword", every_hit=False
    )
    family = sessions.family(store, session.row)
    return [
        hit.session.id for hit in hits if sessions.named(store, hit.session.id).row not in family
    ]


def by_prompts(store, session):
    rows = [h.row for h in events.headings(store, session.row) if h.type == "user"]
    return by_keywords(store, session, " ".join(e.text[:400] for e in events.in_order(store, rows)))


def by_related(store, session):
    return [other.id for other in related.find(store, Filters(), 5, 0, session=session)]


def score(name, method, pairs):
    with Recall()._access.opened() as store:
        answers = [(method(store, sessions.resolve(store, given)), right) for given, right in pairs]
    shares = [sum(right in found[:k] for found, right in answers) / len(pairs) for k in (1, 5)]
    return name, len(pairs), *(f"{share:.2f}" for share in shares)


def main():
    original = Path(sys.argv[1]).resolve()
    with scratch_home() as home:
        shutil.copytree(
            original,
            home,
            dirs_exist_ok=True,
            ignore=shutil.ignore_patterns("history.db*", "*.sock"),
        )
        halves = filter(None, map(cut_in_two, sorted(home.glob(".claude/projects/*/*.jsonl"))))
        pairs = [pair for one, other in halves for pair in ((one, other), (other, one))]
        recall(home, "index", "--wait")
        clean = environment(home)
        os.environ.clear()
        os.environ.update(clean)
        with Recall()._access.opened() as store:
            pairs = [p for p in pairs if all(sessions.with_prefix(store, half) for half in p)]
        rows = [
            score("keywords of the title", lambda store, s: by_keywords(store, s, s.title), pairs),
            score("keywords of the prompts", by_prompts, pairs),
            score("related", by_related, pairs),
        ]
        (home / STORE / "search.db").unlink()
        recall(home, "index")
        rows.append(score("related, before there are vectors", by_related, pairs))
        print_table(("Method", "Sessions", "hit@1", "hit@5"), rows)


if __name__ == "__main__":
    main()
