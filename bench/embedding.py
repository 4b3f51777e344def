"""recall's encoder against sentence-transformers on PyTorch: python bench/embedding.py HOME

Needs the sentence-transformers extra, and a HOME that `recall index --wait` has been run on. Both
embed the same sample of its passages, on all cores.
"""

import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import print_table, results

from recall.caller import Caller
from recall.embedding import encoder, models
from recall.processes import core_count
from recall.store.index import vectors

SAMPLE = 600


def main(home: Path) -> None:
    messages = results(home, "conversation", "--full", "-n", 5000)
    texts = [text for message in messages for *_, text in vectors.split_passages(message["text"])]
    texts = random.Random(0).sample(sorted(set(texts)), SAMPLE)
    os.environ["HOME"] = str(home)
    from sentence_transformers import SentenceTransformer

    ours, theirs = (
        encoder.load(models.named(Caller.of_process(), "")),
        SentenceTransformer(models.DEFAULT_MODEL),
    )
    with ThreadPoolExecutor(core_count()) as threads:
        runs = {
            "recall": lambda: list(threads.map(ours.encode, texts)),
            "sentence-transformers": lambda: theirs.encode(texts),
        }
        rows = []
        for name, run in runs.items():
            started = time.perf_counter()
            run()
            rows.append((name, f"{SAMPLE / (time.perf_counter() - started):.0f}"))
    print_table(("Encoder", "Passages a second"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
