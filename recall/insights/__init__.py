"""Distilling history into Markdown pages that keep what was learned."""
