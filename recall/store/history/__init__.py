"""Durable: reading and adding to history.db, which may be the only copy."""
