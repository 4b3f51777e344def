"""The few words of an event that show why it matched."""

from recall.text import sanitise

_WIDTH = 180
_LEAD = 40
_PLACES_PER_STEM = 24

Span = tuple[int, int]


def make(
    text: str, stems: list[str], literal: str, passage_start: int | None
) -> tuple[str, list[Span]]:
    """The stretch with the query as typed, or else with most of its words, or else the passage."""
    folded = _fold(text)
    centre = folded.find(_fold(literal)) if not literal.isalnum() else -1
    if centre < 0:
        centre = _densest(sorted(_places(text, folded, stems, _PLACES_PER_STEM)), passage_start)
    start = max(0, centre - _LEAD) if centre != passage_start else centre
    if start and not text[start - 1].isspace():
        start = max(start, text.find(" ", start, centre) + 1)
    flat = " ".join(sanitise(text[start : start + _WIDTH * 8]).split())
    is_cut = len(flat) > _WIDTH or start + _WIDTH * 8 < len(text)
    if len(flat) > _WIDTH:
        flat = flat[: max(flat.rfind(" ", 0, _WIDTH), _WIDTH - 20)]
    shown = f"{'…' if start else ''}{flat}{'…' if is_cut else ''}"
    return shown, find_marks(shown, stems)


def find_marks(text: str, stems: list[str]) -> list[Span]:
    """Where the query's words are in the text, in order and without overlaps."""
    marks: list[Span] = []
    for start, end, _ in sorted(_places(text, _fold(text), stems, len(text))):
        if marks and start <= marks[-1][1]:
            marks[-1] = (marks[-1][0], max(end, marks[-1][1]))
        else:
            marks.append((start, end))
    return marks


def _densest(places: list[tuple[int, int, str]], passage_start: int | None) -> int:
    best, centre = (1, passage_start) if passage_start is not None else (0, 0)
    for index, (start, _, _) in enumerate(places):
        nearby = places[index : index + 8]
        variety = len({stem for _, end, stem in nearby if end - start < _WIDTH - _LEAD})
        is_in_passage = passage_start is not None and 0 <= start - passage_start < 400
        if variety + is_in_passage > best:
            best, centre = variety + is_in_passage, start
    return centre


def _places(text: str, folded: str, stems: list[str], most: int) -> list[tuple[int, int, str]]:
    places = []
    for stem in stems:
        longest = len(text) if stem.endswith("*") else 2 * len(stem) + 1
        stem = stem.rstrip("*")
        # Stemming writes `retry` as `retri` and `making` as `make`.
        root = stem[:-1] if len(stem) > 3 and stem[-1] in "ie" else stem
        start, found = folded.find(root), 0
        while start >= 0 and found < most:
            end = start + len(root)
            if root.isascii():
                while end < len(text) and text[end].islower():
                    end += 1
            starts_word = not (start and _is_latin(folded[start - 1])) or text[start].isupper()
            if not root.isascii() or (starts_word and end - start <= longest):
                places.append((start, end, stem))
                found += 1
            start = folded.find(root, end)
    return places


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalpha()


def _fold(text: str) -> str:
    """In lower case and without accents, with every character where it was."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    for character in set(text):
        if "\xc0" <= character <= "\u024f" or "\u1e00" <= character <= "\u1eff":
            text = text.replace(character, normalize("NFD", character)[0])
    return text.lower()
