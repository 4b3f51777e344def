"""Tables of search.db that the activity commands derive for themselves, when first asked."""

COLUMNS = {
    # The result of each shell command, and each failure of another tool.
    "runs": """(
        event INTEGER PRIMARY KEY,
        call INTEGER,                 -- the row of its call
        command INTEGER NOT NULL,     -- a hash of the project and of the programs that it ran
        problem INTEGER,              -- a hash that repeats share; NULL if it passed
        kind TEXT,
        message TEXT
    )""",
    # What one file record defines: a line of `name kind line` for each.
    "definitions": """(
        event INTEGER NOT NULL,
        ordinal INTEGER NOT NULL,
        names TEXT NOT NULL,
        UNIQUE (event, ordinal)
    )""",
}
INDEXES = {
    "runs": ("runs_by_command ON runs (command)", "failures ON runs (problem) WHERE problem")
}

TABLES = "".join(f"CREATE TABLE {name} {columns};" for name, columns in COLUMNS.items()) + "".join(
    f"CREATE INDEX {index};" for indexes in INDEXES.values() for index in indexes
)
CLEAR = "".join(f"DELETE FROM {name};" for name in COLUMNS)
