"""Disposable: search.db, which is derived from history.db."""
