"""Cutting prose into the pieces that each get a vector."""

import xxhash

PASSAGE_LENGTH = 400
# Past this, a message is a pasted log or file. It stays searchable by its words.
_LONGEST_EMBEDDED = 24_000
_BREAKS = ("\n\n", "\n", ". ", "? ", "。", "; ", ", ", " ")


def split(text: str) -> list[tuple[int, int, str]]:
    """The digest, start and text of each passage. Cuts fall at the strongest nearby break."""
    passages = []
    start, stop = 0, min(len(text), _LONGEST_EMBEDDED)
    while start < stop:
        end = stop
        if stop - start > PASSAGE_LENGTH * 5 // 4:
            earliest, latest = start + PASSAGE_LENGTH * 5 // 8, start + PASSAGE_LENGTH * 9 // 8
            cuts = (text.rfind(mark, earliest, latest) + 1 for mark in _BREAKS)
            end = next(filter(None, cuts), latest)
        if passage := " ".join(text[start:end].split()):
            passages.append((xxhash.xxh3_64_intdigest(passage.encode()) >> 1, start, passage))
        start = end
    return passages
