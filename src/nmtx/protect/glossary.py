"""Source terms with a fixed translation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.text import words
from nmtx.text.languages import could_be
from nmtx.text.normalize import Languages, Normalizer

FIX = "give each term one row, with the term and its translation in two cells."


class Entry(NamedTuple):
    term: str
    translation: str
    place: str  # For a message.


class Glossary:
    def __init__(self, entries: Iterable[Entry], languages: Languages, normalize: Normalizer) -> None:
        self._terms: dict[str, str] = {}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)  # By a term's first character.
        for entry in entries:
            self._add(entry, normalize)
        left, right = list(self._terms)[:1000], list(self._terms.values())[:1000]
        source, target = languages.source.language, languages.target.language
        fits = could_be(source, left) and could_be(target, right)
        if left and not fits and could_be(source, right) and could_be(target, left):
            raise NmtxError(f"the glossary is {target}-{source}, but the model is {languages}.", "swap its columns.")

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Start, end and translation of each term. Where two overlap, the longer wins."""
        found = {}
        for start, character in enumerate(text):
            for length in self._lengths.get(character.lower(), ()):
                end = start + length
                term = text[start:end]
                # A term in lower case also matches at the start of a sentence or in a title.
                translation = self._terms.get(term) or self._terms.get(term.lower())
                if translation and end <= len(text) and words.is_whole(text, start, end):
                    found[start, end] = translation
        return ((*match, found[match]) for match in words.longest_first(found))

    def _add(self, entry: Entry, normalize: Normalizer) -> None:
        term, translation, place = entry
        if max(len(term), len(translation)) > limits.TERM_CHARACTERS:
            raise NmtxError(f"{place} is over the limit of {limits.TERM_CHARACTERS} characters a side.", FIX)
        if len(self._terms) >= limits.GLOSSARY_TERMS:
            raise NmtxError(f"{place} is over the limit of {limits.GLOSSARY_TERMS:,} terms.", "use fewer.")
        term, translation = normalize(term), translation.strip()
        if not term or not translation:
            raise NmtxError(f"{place} has an empty side.", FIX)
        if self._terms.setdefault(term, translation) != translation:
            raise NmtxError(f"{place}: {term} is already given as {self._terms[term]}.", FIX)
        self._lengths[term[0].lower()].add(len(term))
