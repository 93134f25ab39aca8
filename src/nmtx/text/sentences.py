"""Cutting text into sentences, and a sentence that is too long for the model into clauses."""

import re
from collections.abc import Callable, Iterator, Sequence

import sentencex

from nmtx.text.spans import GAP

_MAY_END_INSIDE = re.compile(r"[.!?。！？…।؟۔։።｡].")
_CLAUSE_ENDS = re.compile(r"(?<=[,;:、，；：。！？!?،؛])(?![0-9,;:、，；：。！？!?\"”’)）」』])|(?<=[.—] )")
# From the best place to cut to the worst: clause marks, spaces and spans, anywhere.
_CUTS = [_CLAUSE_ENDS, re.compile(f"(?<=[ {GAP}])"), re.compile(r"(?<=.)(?=.)")]
_SPANS_IN_A_PART = 4

Measure = Callable[[Sequence[str]], Sequence[int]]


def split_sentences(text: str, language: str) -> list[str]:
    if not _MAY_END_INSIDE.search(text):
        return [text]
    return [sentence for part in sentencex.segment(language, text) if (sentence := part.strip())]


def cut_sentence(text: str, measure: Measure, comfortable: int, longest: int) -> list[str]:
    """Parts of at most `comfortable` pieces. A clause stays whole up to `longest`."""
    parts, size, gaps = [""], 0, 0
    for atom, pieces in _atoms(text, measure, longest, _CUTS):
        size, gaps = size + pieces, gaps + atom.count(GAP)
        if parts[-1] and (size > comfortable or gaps > _SPANS_IN_A_PART):
            parts.append("")
            size, gaps = pieces, atom.count(GAP)
        parts[-1] += atom
    return [part.strip() for part in parts if part.strip()]


def _atoms(text: str, measure: Measure, longest: int, cuts: list[re.Pattern[str]]) -> Iterator[tuple[str, int]]:
    atoms = [atom for atom in cuts[0].split(text) if atom]
    for atom, pieces in zip(atoms, measure(atoms), strict=True):
        if len(cuts) > 1 and (pieces > longest or atom.count(GAP) > _SPANS_IN_A_PART):
            yield from _atoms(atom, measure, longest, cuts[1:])
        else:
            yield atom, pieces
