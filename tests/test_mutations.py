"""No mutation of a sample crashes or hangs a bundled plugin, or costs another file's history."""

import json
import random
import re
import shutil
from contextlib import closing, suppress

import apsw
import pytest
from support.disk import query
from support.home import SAMPLES
from support.in_process import index, lasting_workers
from support.proofs import effort

NAMES = sorted(path.parent.name for path in SAMPLES.glob("*/expected.json"))
ODD_VALUES = (
    None,
    True,
    -1,
    1e308,
    2**70,
    "",
    "\0",
    "%z[" * 500,
    [],
    [None],
    [[1]],
    {},
    {"type": {}},
)
# How recall words a worker's death, and how Python words a fault in recall itself.
FAILURES = re.compile(
    "crashed|too long|passed over|out of range|has no attribute|not subscriptable|not iterable"
    "|unsupported operand|unhashable|NoneType|too large"
)


def mutated_value(chance, value):
    """The value with one part, at any depth, removed or of another type."""
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = mutated_value(chance, value[key])
    return value


def mutated(chance, data):
    if chance.random() < 0.8:
        with suppress(ValueError):
            return json.dumps(mutated_value(chance, json.loads(data))).encode()
    at = chance.randrange(len(data) + 1)
    return (
        data[:at] + chance.randbytes(chance.randrange(4)) + data[at + chance.choice((1, 9, 999)) :]
    )


def mutate_database(chance, path):
    with suppress(apsw.Error), closing(apsw.Connection(str(path))) as db:
        columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
        for table, column in db.execute(columns).fetchall():
            with suppress(apsw.Error):
                for row, old in db.execute(f'SELECT rowid, "{column}" FROM "{table}"').fetchall():
                    if isinstance(old, str | bytes) and chance.random() < 0.1:
                        new = mutated(chance, old.encode() if isinstance(old, str) else old)
                        cast = "CAST(? AS TEXT)" if isinstance(old, str) else "?"
                        db.execute(
                            f'UPDATE "{table}" SET "{column}" = {cast} WHERE rowid = ?', (new, row)
                        )


def mutate_file(chance, path):
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3") and chance.random() < 0.9:
        mutate_database(chance, path)
    elif path.suffix == ".jsonl":
        lines = [
            mutated(chance, line) if chance.random() < 0.3 else line for line in data.split(b"\n")
        ]
        if chance.random() < 0.2:
            chance.shuffle(lines)
        path.write_bytes(b"\n".join(lines))
    elif chance.random() < 0.5:
        path.write_bytes(mutated(chance, data))


@pytest.mark.parametrize("name", NAMES)
def test_a_mutated_sample_is_read_to_its_end(home, name):
    bystander = home.claude().user("hello")
    files = sorted(path for path in (SAMPLES / name).rglob("*") if path.is_file())
    with lasting_workers():
        for seed in range(effort(2, 40)):
            chance = random.Random(f"{name} {seed}")
            shutil.copytree(SAMPLES / name, home.path, dirs_exist_ok=True)
            for path in files:
                mutate_file(chance, home.path / path.relative_to(SAMPLES / name))
            assert index(home.data)[bystander.id][0].text == "hello"
            problems = query(home.data / "history.db", "SELECT problem FROM units")
            assert not [text for (text,) in problems if FAILURES.search(text or "")], seed
    home.run("sessions", "--all", "--json")
