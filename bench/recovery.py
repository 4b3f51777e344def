"""Checks each replayed state of a file against the next whole read of that file.

    python bench/recovery.py HOME [--list]

HOME is a home folder with agents' history in it. It is only read.
"""

import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

from common import environment, link_history, print_table, recall, scratch_home

from recall import Recall
from recall.recovery import lines, replay
from recall.recovery.files import Files


def checks(store):
    """For each whole copy that follows other evidence: the prediction, and what was there."""
    for path in store.history.column("SELECT path FROM files"):
        files = Files(store)
        history = files.history(path)
        for index, record in enumerate(history.records):
            is_copy = record.action in ("read", "snapshot") and replay.is_whole_copy(record)
            if not (index and is_copy and record.text_span):
                continue
            state = history.state_after(history.records[:index])
            if state.text is not None:
                predicted = history.judge(state, history.records[index - 1], record.time, record)
                yield history, record, state, predicted, files.texts(record)[1]


def explain(record, state):
    """What lay between the copy that a wrong `exact` was built on and the read."""
    if record.session != state.base.session:
        return "between two sessions"
    if record.turn != state.base.turn:
        return "between two prompts of one session"
    return "within one turn"


def groups(record, history):
    yield "all whole copies"
    if record.action == "snapshot":
        yield "the client's pre-edit copies"
    else:
        previous = history.records[history.records.index(record) - 1]
        where = "the same" if record.session == previous.session else "a later"
        yield from ("reads", f"reads in {where} session")


def main(source, is_listed):
    with scratch_home() as home:
        link_history(source, home)
        recall(home, "index")
        variables = environment(home)
        os.environ.clear()
        os.environ.update(variables)
        tallies = defaultdict(Counter)
        causes = Counter()
        with Recall()._access.opened() as store:
            for history, record, state, predicted, actual in checks(store):
                agrees = lines.plain(predicted.text) == lines.plain(actual)
                is_exact = predicted.certainty == "exact"
                for name in groups(record, history):
                    tallies[name][is_exact, agrees] += 1
                if is_exact and not agrees:
                    causes[explain(record, state)] += 1
                if is_listed and is_exact != agrees:
                    place = history.files.cite(record)
                    print(record.action, history.path, place, predicted.reasons[:1] or "WRONG")
    print_table(
        ("Checked against", "States", "Called exact", "Of those, agree", "Agree, called exact"),
        (row(name, tally) for name, tally in sorted(tallies.items())),
    )
    for cause, count in causes.most_common():
        print(f"Called exact, and changed without a record {cause}: {count}")


def row(name, tally):
    right = tally[True, True]
    exact, agreeing = right + tally[True, False], right + tally[False, True]
    shares = (f"{right / total:.1%}" if total else "-" for total in (exact, agreeing))
    return name, tally.total(), exact, *shares


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), "--list" in sys.argv)
