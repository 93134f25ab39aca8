"""BLEU and chrF, from sacreBLEU, with the tokeniser that suits the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from nmtx.errors import NmtxError
from nmtx.parallel import in_order, workers
from nmtx.text import languages
from nmtx.text.lines import name_of, read_lines

_CHUNK_LINES = 2_500

Lines = Sequence[str]


@dataclass(frozen=True)
class Score:
    bleu: float
    chrf: float
    signature: str
    chrf_signature: str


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
    script = languages.from_script(reference[:: max(1, len(reference) // 1000)])
    return {"zh": "zh", "ja": "char", "th": "char"}.get(script, "13a")


class Scorer:
    """Scores any number of systems against the same references."""

    def __init__(self, references: Sequence[Lines], tokenize: str | None = None, lowercase: bool = False) -> None:
        self._references = references
        self._options = tokenize or tokenizer_for(references[0]), lowercase
        self._bleu, self._chrf = _metrics(*self._options)

    def bleu(self, translations: Lines) -> float:
        return self._bleu.corpus_score(translations, self._references).score

    def score(self, translations: Lines) -> Score:
        """Both metrics are functions of counts summed over lines, so chunks can be counted apart."""
        chunks = [slice(start, start + _CHUNK_LINES) for start in range(0, len(translations), _CHUNK_LINES)]
        jobs = ((translations[c], [lines[c] for lines in self._references], *self._options) for c in chunks)
        with workers(len(chunks)) as pool:
            counts = zip(*in_order(pool, _count, jobs), strict=True)
        metrics = self._bleu, self._chrf
        for metric in metrics:
            metric.num_refs = len(self._references)
        bleu, chrf = (m._aggregate_and_compute(list(c)).score for m, c in zip(metrics, counts, strict=True))
        return Score(bleu, chrf, str(self._bleu.get_signature()), str(self._chrf.get_signature()))


def _metrics(tokenize: str, lowercase: bool) -> tuple[Metric, Metric]:
    try:
        return BLEU(tokenize=tokenize, lowercase=lowercase, force=True), CHRF(lowercase=lowercase)
    except RuntimeError:
        fix = f"run `pip install 'sacrebleu[{tokenize[:2]}]'`."
        raise NmtxError(f"the {tokenize} tokeniser is not installed.", fix) from None


def _count(translations: Lines, references: Sequence[Lines], tokenize: str, lowercase: bool) -> list[list[int]]:
    per_line = (metric._extract_corpus_statistics(translations, references) for metric in _metrics(tokenize, lowercase))
    return [[sum(column) for column in zip(*rows, strict=True)] for rows in per_line]
