"""The indexer: has workers read what changed, and stores it."""
