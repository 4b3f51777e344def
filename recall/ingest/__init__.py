"""From changed files to stored events: workers, validation and redaction."""
