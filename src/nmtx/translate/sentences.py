"""Cutting text into sentences, and a sentence that is too long for the model into clauses."""

import re
from collections.abc import Callable, Iterator, Sequence

import sentencex

from nmtx.protect.spans import GAP
from nmtx.text.tokens import Kind

_MAY_END_INSIDE = re.compile(r"[.!?。！？…।؟۔։።｡].")
_CLAUSE_ENDS = re.compile(r"(?<=[,;:、，；：。！？!?،؛])(?![0-9,;:、，；：。！？!?\"”’)）」』])|(?<=[.—] )")


class _BetweenGraphemes:
    def split(self, text: str) -> list[str]:
        import regex

        return regex.findall(r"\X", text)


# From the best place to cut to the worst: clause marks, spaces and spans, between any two graphemes.
_CUTS: list[re.Pattern[str] | _BetweenGraphemes] = [_CLAUSE_ENDS, re.compile(f"(?<=[ {GAP}])"), _BetweenGraphemes()]
_SPANS_IN_A_PART = min(len(kind.value) for kind in Kind)
_WINDOW = 2_000  # Characters. The splitter's time grows with the square of its input.

Measure = Callable[[Sequence[str]], Sequence[int]]


def split_sentences(text: str, language: str) -> list[str]:
    if not _MAY_END_INSIDE.search(text):
        return [text]
    sentences: list[list[str]] = [[""]]
    for start in range(0, len(text), _WINDOW):
        # The open sentence may go on in this window, so the splitter sees its end again.
        unfinished = sentences[-1].pop()
        sentences[-1].append(unfinished[:-_WINDOW])
        window = unfinished[-_WINDOW:] + text[start : start + _WINDOW]
        first, *others = sentencex.segment(language, window) or [window]
        sentences[-1].append(first)
        sentences += [[other] for other in others]
    return [sentence for parts in sentences if (sentence := "".join(parts).strip())]


def cut_sentence(text: str, measure: Measure, preferred_length: int, longest: int) -> list[str]:
    """Parts of at most `preferred_length` pieces. A clause stays whole up to `longest`."""
    parts, size, gaps = [""], 0, 0
    for atom, pieces in _atoms(text, measure, longest, _CUTS):
        size, gaps = size + pieces, gaps + atom.count(GAP)
        if parts[-1] and (size > preferred_length or gaps > _SPANS_IN_A_PART):
            parts.append("")
            size, gaps = pieces, atom.count(GAP)
        parts[-1] += atom
    return [part.strip() for part in parts if part.strip()]


def _atoms(
    text: str, measure: Measure, longest: int, cuts: Sequence[re.Pattern[str] | _BetweenGraphemes]
) -> Iterator[tuple[str, int]]:
    atoms = [atom for atom in cuts[0].split(text) if atom]
    for atom, pieces in zip(atoms, measure(atoms), strict=True):
        if len(cuts) > 1 and (pieces > longest or atom.count(GAP) > _SPANS_IN_A_PART):
            yield from _atoms(atom, measure, longest, cuts[1:])
        else:
            yield atom, pieces
