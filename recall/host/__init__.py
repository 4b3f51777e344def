"""The sandbox in which Lua plugins run. Only worker processes import it."""
