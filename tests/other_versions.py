"""Running recall as an earlier or later version of it would be."""

from contextlib import contextmanager

import pytest

WITHOUT_GITHUB_RULE = """
from recall.ingest import secret_rules as s
from recall.store import history_schema as h
s.RULES = tuple(rule for rule in s.RULES if rule.name != 'github-token')
h.REDACTION_VERSION -= 1
"""

# Run twice, or only in part, this step would change every event's time.
WITH_A_NEXT_FORMAT = """
from recall.store import history_schema as h
h._STEPS += ('''
UPDATE events SET time = time + 1;
CREATE TABLE later AS SELECT id, time FROM events;
UPDATE events SET time = time - 1;
''',)
h.VERSION += 1
"""

# So that a small history is stored in many goes, like a large one.
WITH_SMALL_COMMITS = """
import sys
if '_worker' in sys.orig_argv:
    from recall.ingest import unit_reading
    unit_reading._BATCH_BYTES //= 30
else:
    from recall.ingest import indexing
    indexing._BYTES_PER_COMMIT //= 200
"""


@contextmanager
def other_recall(home, changes):
    folder = home.write("other-recall/sitecustomize.py", changes).parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder))
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")
        yield
