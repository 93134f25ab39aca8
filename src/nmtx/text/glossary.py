"""Source terms with a fixed translation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.text.bitext import Languages
from nmtx.text.languages import could_be
from nmtx.text.lines import read_lines
from nmtx.text.normalize import Normalizer
from nmtx.text.placeholders import SPACED_LETTER

_FIX = "give each term one line: the source term, a tab, and its translation."


class Glossary:
    def __init__(self, normalize: Normalizer) -> None:
        self._normalize = normalize
        self._terms: dict[str, str] = {}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)  # By a term's first character.

    @classmethod
    def load(cls, terms: Path | Mapping[str, str], languages: Languages, encoding: str = "utf-8") -> "Glossary":
        glossary = cls(languages.source)
        for term, translation, place in _entries(terms, encoding):
            glossary._add(term, translation, place)
        left, right = list(glossary._terms)[:1000], list(glossary._terms.values())[:1000]
        source, target = languages.source.language, languages.target.language
        fits = could_be(source, left) and could_be(target, right)
        if left and not fits and could_be(source, right) and could_be(target, left):
            raise NmtxError(f"the glossary is {target}-{source}, but the model is {languages}.", "swap its columns.")
        return glossary

    def _add(self, term: str, translation: str, place: str) -> None:
        if max(len(term), len(translation)) > limits.TERM_CHARACTERS:
            raise NmtxError(f"{place} is over the limit of {limits.TERM_CHARACTERS} characters a side.", _FIX)
        if len(self._terms) >= limits.GLOSSARY_TERMS:
            raise NmtxError(f"{place} is over the limit of {limits.GLOSSARY_TERMS:,} terms.", "use fewer.")
        term, translation = self._normalize(term), translation.strip()
        if not term or not translation:
            raise NmtxError(f"{place} has an empty side.", _FIX)
        if self._terms.setdefault(term, translation) != translation:
            raise NmtxError(f"{place}: {term} is already given as {self._terms[term]}.", _FIX)
        self._lengths[term[0].lower()].add(len(term))

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Start, end and translation of each term. Where two overlap, the longer wins."""
        found = []
        for start, character in enumerate(text):
            for length in self._lengths.get(character.lower(), ()):
                end = start + length
                term = text[start:end]
                # A term in lower case also matches at the start of a sentence or in a title.
                translation = self._terms.get(term) or self._terms.get(term.lower())
                if translation and end <= len(text) and _is_edge(text, start) and _is_edge(text, end):
                    found.append((start, end, translation))
        taken = bytearray(len(text))
        chosen = []
        for start, end, translation in sorted(found, key=lambda match: match[0] - match[1]):
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                chosen.append((start, end, translation))
        return iter(sorted(chosen))


def _entries(terms: Path | Mapping[str, str], encoding: str) -> Iterator[tuple[str, str, str]]:
    """Each term, its translation, and its place for a message. A file may have further columns, such as notes."""
    if isinstance(terms, Mapping):
        yield from ((term, translation, f"glossary term {term[:40]!r}") for term, translation in terms.items())
        return
    columns = 0
    for number, line in enumerate(read_lines(terms, encoding), start=1):
        if not line.strip():
            continue
        fields, place = line.split("\t"), f"{terms}, line {number}"
        columns = columns or max(2, len(fields))
        # A tab inside a term would otherwise cut its translation short.
        if len(fields) < 2 or any(field.strip() for field in fields[columns:]):
            raise NmtxError(f"{place}: found {len(fields) - 1} tabs, not {columns - 1}.", _FIX)
        yield _unquote(fields[0].strip()), _unquote(fields[1].strip()), place


def _is_edge(text: str, place: int) -> bool:
    return place == 0 or not (SPACED_LETTER.match(text, place - 1) and SPACED_LETTER.match(text, place))


def _unquote(field: str) -> str:
    """Spreadsheets put quotes around some cells, or all."""
    if len(field) > 1 and field[0] == field[-1] == '"':
        return field[1:-1].replace('""', '"').strip()
    return field
