"""Finding what changed in the agents' files, and reading it. Never writes there."""
