"""Cutting prose into the pieces that each get a vector."""

PASSAGE_LENGTH = 400
# Past this, a message is a pasted log or file. It stays searchable by its words.
_LONGEST_EMBEDDED = 24_000
_BREAKS = ("\n\n", "\n", ". ", "? ", "。", "; ", ", ", " ")


def split(text: str) -> list[tuple[int, str]]:
    """Each passage with the place at which it starts. Cuts fall at the strongest nearby break."""
    passages = []
    start, stop = 0, min(len(text), _LONGEST_EMBEDDED)
    while start < stop:
        end = stop
        if stop - start > PASSAGE_LENGTH * 5 // 4:
            earliest, latest = start + PASSAGE_LENGTH * 5 // 8, start + PASSAGE_LENGTH * 9 // 8
            cuts = (text.rfind(mark, earliest, latest) + 1 for mark in _BREAKS)
            end = next(filter(None, cuts), latest)
        if passage := " ".join(text[start:end].split()):
            passages.append((start, passage))
        start = end
    return passages
