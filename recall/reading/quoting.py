"""Marking history as a quotation, for a model to read."""

from recall.text import sanitise


def quoted(text: str, opening: str, closing: str) -> str:
    """The text between two tags. It cannot end the quotation early, and does not grow."""
    look_alike = closing.replace("<", "‹")
    return f"{opening}\n{sanitise(text).replace(closing, look_alike)}\n{closing}"
