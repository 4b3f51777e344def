"""Running recall as an earlier or later version of it would be.

A version is a set of patches: for each dotted name, an expression for its new value, in which
`old` is the present one.
"""

import os
from contextlib import contextmanager

import pytest

WITHOUT_GITHUB_RULE = {
    "recall.privacy.secret_rules.RULES": "tuple(r for r in old if r.name != 'github-token')",
    "recall.store.history_schema.REDACTION_VERSION": "old - 1",
}

WITHOUT_BARE_VALUES = {
    "recall.privacy.secret_values.prints_secret": "lambda _: False",
    "recall.store.history_schema.REDACTION_VERSION": "old - 1",
}

# Run twice, or only in part, this step would change every event's time.
_NEXT_STEP = """
UPDATE events SET time = time + 1;
CREATE TABLE later AS SELECT id, time FROM events;
UPDATE events SET time = time - 1;
"""
WITH_A_NEXT_FORMAT = {
    "recall.store.history_schema._STEPS": f"(*old, {_NEXT_STEP!r})",
    "recall.store.history_schema.VERSION": "old + 1",
}

# So that a small history is stored in many goes, like a large one.
WITH_SMALL_COMMITS = {
    "recall.worker.unit._BATCH_BYTES": "old // 30",
    "recall.ingest.indexer._BYTES_PER_COMMIT": "old // 200",
}

# Python only prints what sitecustomize raises, and then runs the unpatched program.
_SITECUSTOMIZE = """
import importlib, os
try:
    for name, expression in {patches!r}.items():
        module, _, attribute = name.rpartition(".")
        module = importlib.import_module(module)
        old = getattr(module, attribute)
        new = eval(expression)
        if new == old:
            raise ValueError("it changes nothing")
        setattr(module, attribute, new)
except Exception as error:
    with open({folder!r} + "/failed", "w") as report:
        report.write(f"cannot patch {{name}}: {{error!r}}")
    os._exit(97)
open({folder!r} + "/patched", "w").close()
"""


@contextmanager
def other_recall(home, patches):
    """Fails unless a process ran inside it, and every patch took effect there."""
    assert patches, "there is nothing to patch"
    folder = home.path / f"other-recall-{os.urandom(4).hex()}"
    script = _SITECUSTOMIZE.format(patches=patches, folder=str(folder))
    home.write(folder / "sitecustomize.py", script)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder))
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        try:
            yield
        finally:
            assert not (folder / "failed").exists(), (folder / "failed").read_text()
    assert (folder / "patched").exists(), "no process was patched"
