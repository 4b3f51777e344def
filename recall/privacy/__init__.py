"""Forgetting, keeping out, and moving history between machines."""
