"""Telling the user's words in a page from recall's, by hashes of recall's sentences."""

import re
from itertools import combinations

import xxhash

_MOST_SEARCHED = 150


def digest(text: str) -> str:
    return xxhash.xxh32_hexdigest(" ".join(text.split()).encode(errors="replace"))


def fingerprint(words: str) -> list[str]:
    """For each paragraph, the hashes of its sentences."""
    return [" ".join(map(digest, sentences)) for sentences in _paragraphs(words)]


def after_cutting(written: list[str], before: str, after: str) -> list[str]:
    """The fingerprint without the paragraphs that recall itself has taken out of a page."""
    old, new = (set(" ".join(fingerprint(words)).split()) for words in (before, after))
    return [marks for marks in written if new - old or not set(marks.split()) <= old - new]


def users_part(words: str, written: list[str], whole: str) -> tuple[str, bool]:
    """What the user added, and whether they also changed words that cannot be told from recall's.

    `written` is the fingerprint of recall's words, and `whole` their digest.
    """
    paragraphs = _paragraphs(words)
    present = [set(map(digest, sentences)) for sentences in paragraphs]
    own = [set(marks.split()) for marks in written] or _find(paragraphs, whole)
    if not own:
        return "", True
    reworked: set[int] = set()
    for number, marks in enumerate(own):
        if marks.difference(*present):
            places = [at for at, found in enumerate(present) if found & marks]
            if number == 0 and not places:
                places = [at for at, lines in enumerate(paragraphs) if lines[0].startswith("# ")]
            # With no sentence left to show where it went, any new paragraph may be its new form.
            reworked.update(places or range(len(paragraphs)))
    recalls = set[str]().union(*own)
    added = ["".join(s for s in each if digest(s) not in recalls).rstrip() for each in paragraphs]
    kept = [text for at, text in enumerate(added) if text and at not in reworked]
    return "\n\n".join(kept), any(added[at] for at in reworked)


def _find(paragraphs: list[list[str]], whole: str) -> list[set[str]]:
    """For a page without a fingerprint: recall's words, if the user wrote around or amid them."""
    sentences = [sentence for each in paragraphs for sentence in each]
    for start, end in combinations(range(min(len(sentences), _MOST_SEARCHED) + 1), 2):
        for some in (sentences[start:end], sentences[:start] + sentences[end:]):
            if digest(" ".join(some)) == whole:
                return [set(map(digest, some))]
    return []


def _paragraphs(words: str) -> list[list[str]]:
    """Each as its sentences and lines, with the space that follows them."""
    return [
        re.findall(r"\s*\S.*?(?:[.!?](?=\s)|$)\s*", paragraph, re.MULTILINE)
        for paragraph in re.split(r"\n\s*\n", words)
        if paragraph.strip()
    ]
