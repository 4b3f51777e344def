"""The two databases, and all SQL."""
