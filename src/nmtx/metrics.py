"""BLEU and chrF, from sacreBLEU, with the tokeniser that suits the reference; and whether two systems differ."""

import heapq
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, get_args

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.formats.lines import read_lines
from nmtx.formats.text_files import name_of
from nmtx.system.workers import in_order, workers
from nmtx.text import languages
from nmtx.text.normalize import in_form

_RESAMPLES = 1000
_SEED = 12345  # sacreBLEU's.
_CHUNK_LINES = 2_500

Lines = Sequence[str]


class Counts(NamedTuple):
    """What each metric counted in each line of one system, row after row. A score is a function of their sum."""

    bleu: "array[int]"
    chrf: "array[int]"


@dataclass(frozen=True)
class Score:
    bleu: float
    chrf: float
    signature: str
    chrf_signature: str
    _scorer: "Scorer" = field(repr=False, compare=False)
    _counts: Counts = field(repr=False, compare=False)

    def worst(self, number: int) -> list[tuple[float, int]]:
        """The chrF and the index of the weakest lines."""
        return self._scorer.worst(self._counts, number)

    def p_values(self, baseline: "Score") -> list[float]:
        """For BLEU and for chrF: how likely it is that chance alone sets this apart from another system's score."""
        return self._scorer.p_values(baseline._counts, self._counts)


def score(
    translations: Iterable[str],
    references: Iterable[str] | Iterable[Iterable[str]],
    *,
    tokenize: str | None = None,
    lowercase: bool = False,
) -> Score:
    """BLEU and chrF. `references` is a list of lines, or a list of such lists if each line has several."""
    if isinstance(translations, str) or isinstance(references, str):
        raise TypeError("give lists of lines, as in score([translation], [reference])")
    lines, given = list(translations), list(references)
    texts: list[list[Any]] = [given] if all(isinstance(each, str) for each in given) else list(map(list, given))
    if not all(isinstance(line, str) for text in (lines, *texts) for line in text):
        raise TypeError("translations and references must be strings")
    if not lines:
        raise NmtxError("there are no translations.", "give a list with at least one.")
    if any(len(text) != len(lines) for text in texts):
        raise NmtxError(
            f"{len(lines):,} translations have {' and '.join(f'{len(text):,}' for text in texts)} references.",
            "give one reference for each translation; for several, give a list for each set of references.",
        )
    if tokenize not in (None, *get_args(limits.Tokenizer)):
        raise NmtxError(
            f"{tokenize!r} is not a known tokeniser.", f"choose from {', '.join(get_args(limits.Tokenizer))}."
        )
    scorer = Scorer(texts, tokenize, lowercase)
    return scorer.score(scorer.count(lines))


def read_aligned(paths: Sequence[Path], encoding: str) -> list[list[str]]:
    """Files of as many lines as the first, apart from blank lines at the end."""
    texts = [list(read_lines(path, encoding)) for path in paths]
    ends = [next((n for n in range(len(lines), 0, -1) if lines[n - 1].strip()), 0) for lines in texts]
    if not ends[0]:
        raise NmtxError(f"{name_of(paths[0])} is empty.", "give a reference with one sentence a line.")
    for path, lines, end in zip(paths, texts, ends, strict=True):
        if len(lines) < ends[0] or end > len(texts[0]):
            raise NmtxError(
                f"{name_of(path)} has {len(lines):,} lines, but {name_of(paths[0])} has {len(texts[0]):,}.",
                "give one translation for each line of the reference, in the same order.",
            )
    return [(lines + [""] * max(ends))[: max(ends)] for lines in texts]


def tokenizer_for(reference: Lines) -> str:
    """The default tokeniser splits at spaces, so it scores unspaced scripts near zero."""
    return {"zh": "zh", "ja": "char", "th": "char"}.get(_script_of(reference), "13a")


def _script_of(lines: Lines) -> str:
    return languages.from_script(lines[:: max(1, len(lines) // 1000)])


def warnings_about(
    references: Mapping[str, Lines], systems: Mapping[str, Lines], tokenize: str | None
) -> Iterator[str]:
    """What would make the scores mislead. The keys name the files."""
    for name, lines in {**references, **systems}.items():
        # sacreBLEU warns at 100 such lines. A smaller file is judged by their share.
        count = sum(line.endswith(" .") for line in lines)
        if tokenize != "none" and count >= min(100, max(3, len(lines) / 2)):
            yield (
                f"{name} looks tokenised: {count:,} lines end in a space and a full stop. "
                "Its BLEU cannot be compared with that of other work; detokenise it first."
            )
    for name, lines in systems.items():
        reference_name, reference = next(iter(references.items()))
        if any(lines) and _script_of(lines) != _script_of(reference):
            yield f"{name} and {reference_name} seem to be in different languages. Is `--ref` the source by mistake?"
    has_text = [any(map(str.strip, row)) for row in zip(*references.values(), strict=True)]
    for name, lines in references.items():
        if blank := [number for number, line in enumerate(lines) if has_text[number] and not line.strip()]:
            yield (
                f"{name} is blank on {len(blank):,} lines where another reference is not, as at line {blank[0] + 1}. "
                "That can raise BLEU, since a short translation is not penalised there; copy the other reference in."
            )


class Scorer:
    """Scores any number of systems against the same references."""

    def __init__(self, references: Sequence[Lines], tokenize: str | None = None, lowercase: bool = False) -> None:
        self._references = list(map(_composed, references))
        self._options = tokenize or tokenizer_for(references[0]), lowercase
        self._bleu, self._chrf = _metrics(*self._options)

    def bleu(self, translations: Lines) -> float:
        return self._bleu.corpus_score(_composed(translations), self._references).score

    def count(self, translations: Lines) -> Counts:
        chunks = [slice(start, start + _CHUNK_LINES) for start in range(0, len(translations), _CHUNK_LINES)]
        jobs = ((_composed(translations[c]), [lines[c] for lines in self._references], *self._options) for c in chunks)
        counts = Counts(array("i"), array("i"))
        with workers(len(chunks)) as pool:
            for chunk in in_order(pool, _count, jobs):
                counts.bleu.extend(chunk.bleu)
                counts.chrf.extend(chunk.chrf)
        return counts

    def score(self, counts: Counts) -> Score:
        scores = []
        for metric, rows in zip((self._bleu, self._chrf), counts, strict=True):
            metric.num_refs, width = len(self._references), len(rows) // len(self._references[0])
            scores.append(metric._compute_score_from_stats([sum(rows[n::width]) for n in range(width)]).score)
        return Score(
            scores[0], scores[1], str(self._bleu.get_signature()), str(self._chrf.get_signature()), self, counts
        )

    def worst(self, counts: Counts, number: int) -> list[tuple[float, int]]:
        """The chrF and the index of the weakest lines. BLEU is zero for too many single lines to rank them."""
        width = len(counts.chrf) // len(self._references[0])
        scored = (
            (self._chrf._compute_score_from_stats(counts.chrf[line * width : (line + 1) * width].tolist()).score, line)
            for line, references in enumerate(zip(*self._references, strict=True))
            if any(map(str.strip, references))
        )
        return [weak for weak in heapq.nsmallest(number, scored) if weak[0] < 100]

    def p_values(self, baseline: Counts, other: Counts) -> list[float]:
        """sacreBLEU's paired bootstrap for each metric, with its resamples, but one at a time.

        Its own holds them all at once, which takes 7 GB for 100,000 lines. It also calls equal scores different.
        """
        import numpy as np

        lines, p_values = len(self._references[0]), []
        for metric, *systems in zip((self._bleu, self._chrf), baseline, other, strict=True):
            tables = [np.array(rows, float).reshape(lines, -1) for rows in systems]
            dice = np.random.default_rng(_SEED)
            resamples = (np.bincount(dice.choice(lines, lines), minlength=lines) for _ in range(_RESAMPLES))
            gaps = []
            for times in chain([np.ones(lines)], resamples):
                first, second = (metric._compute_score_from_stats((times @ table).tolist()).score for table in tables)
                gaps.append(abs(first - second))
            real, *drawn = gaps
            as_large = int(np.sum(np.array(drawn) - np.mean(drawn) > real))
            p_values.append((as_large + 1) / (_RESAMPLES + 1) if real else 1.0)
        return p_values


def _composed(lines: Lines) -> Lines:
    """sacreBLEU takes é as one character and as two for different words."""
    return [in_form("NFC", line) for line in lines]


def _metrics(tokenize: str, lowercase: bool) -> tuple[Metric, Metric]:
    try:
        return BLEU(tokenize=tokenize, lowercase=lowercase, force=True), CHRF(lowercase=lowercase)
    except RuntimeError:
        fix = f"run `pip install 'sacrebleu[{tokenize[:2]}]'`."
        raise NmtxError(f"the {tokenize} tokeniser is not installed.", fix) from None


def _count(translations: Lines, references: Sequence[Lines], tokenize: str, lowercase: bool) -> Counts:
    per_line = (metric._extract_corpus_statistics(translations, references) for metric in _metrics(tokenize, lowercase))
    return Counts(*(array("i", chain.from_iterable(rows)) for rows in per_line))
