"""The one background process, and how to reach it."""
