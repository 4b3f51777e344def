"""Looking after the store: purge, backups, status and doctor."""
