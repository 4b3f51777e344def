"""All that runs in the sandboxed worker process. Only the entry point imports it."""
