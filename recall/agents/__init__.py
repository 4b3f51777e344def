"""Connecting agents to recall, and recall to them."""
