"""Lines in, translations out: segments, length-sorted batches, search, and lines again."""

import heapq
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmtx.decode.engine import Engine
from nmtx.decode.search import Search
from nmtx.store import Description
from nmtx.text import numbers
from nmtx.text.bitext import Vocabularies
from nmtx.text.glossary import Glossary
from nmtx.text.joining import Joiner
from nmtx.text.segments import Segment, Segmenter

_TOKENS_WORTH_A_THREAD = 64
_DIGIT = re.compile("[0-9]")


class Translation(NamedTuple):
    text: str
    score: float  # Mean log-probability of a token, averaged over the line's sentences. 0 for a copy.


Choices = list[Translation]  # Best first.


class Pipeline:
    def __init__(self, description: Description, vocabularies: Vocabularies, glossary: Glossary | None) -> None:
        self.segmenter = Segmenter(description.languages, vocabularies, description.long_source, glossary)
        self._joiner = Joiner(description.languages.target, vocabularies.target)
        self._description, self._vocabularies = description, vocabularies

    def translate(
        self,
        lines: Sequence[str],
        engine: Engine,
        search: Search,
        n_best: int = 1,
        all_numbers: bool = False,
    ) -> list[Choices]:
        split = self.segmenter.split(lines, all_numbers)
        segments = [segment for line in split for segment in line if segment.ids]
        order = sorted(range(len(segments)), key=lambda index: -len(segments[index].ids))
        batches = list(_batches([segments[index] for index in order], engine, search.beam))
        run = engine.threads.map if engine.threads and len(batches) > 1 else map
        decoded = run(lambda batch: self._decode(batch, engine, search, n_best), batches)
        found: list[Choices] = [[]] * len(segments)
        for index, choices in zip(order, (choices for batch in decoded for choices in batch), strict=True):
            found[index] = choices

        results, doubtful, remaining = [], [], iter(found)
        for number, line in enumerate(split):
            per_segment = [next(remaining) for segment in line if segment.ids]
            results.append(self._combine(line, per_segment, n_best))
            if not all_numbers and not self._keeps_numbers(line, per_segment):
                doubtful.append(number)
        if doubtful:
            # The model may word a small number or a date as it likes, but if it lost one, that is protected too.
            again = self.translate([lines[number] for number in doubtful], engine, search, n_best, True)
            for number, choices in zip(doubtful, again, strict=True):
                results[number] = choices
        return results

    def _decode(self, batch: list[Segment], engine: Engine, search: Search, n_best: int) -> list[Choices]:
        sources, ratio = [segment.ids for segment in batch], max(1.5, 2 * self._description.length_ratio)
        longest = [int(len(source) * ratio) + 10 for source in sources]
        found = [hypotheses[:n_best] for hypotheses in search.run(engine, sources, longest)]
        texts = iter(self._vocabularies.target.decode([each.tokens for hypotheses in found for each in hypotheses]))
        return [[Translation(next(texts), each.score) for each in hypotheses] for hypotheses in found]

    def _combine(self, line: list[Segment], choices: list[Choices], n_best: int) -> Choices:
        """The line's best translations: the best of each segment, then with one second-best or worse."""
        best = [each[0].text for each in choices]
        total, count = sum(each[0].score for each in choices), max(1, len(choices))
        results = [Translation(self._joiner.join(line, best), total / count)]
        if n_best > 1:
            swaps = (
                (each[0].score - other.score, place, other.text)
                for place, each in enumerate(choices)
                for other in each[1:]
            )
            for loss, place, text in heapq.nsmallest(n_best - 1, swaps):
                texts = [*best[:place], text, *best[place + 1 :]]
                results.append(Translation(self._joiner.join(line, texts), (total - loss) / count))
        return results

    def _keeps_numbers(self, line: list[Segment], choices: list[Choices]) -> bool:
        language, remaining = self._description.languages.target.language, iter(choices)
        for segment in line:
            if segment.ids:
                translation = next(remaining)[0].text
                if _DIGIT.search(segment.text) and not numbers.keeps_numbers(segment.text, translation, language):
                    return False
        return True


def _batches(segments: list[Segment], engine: Engine, beam: int) -> Iterator[list[Segment]]:
    """Cut segments, longest first, into batches that suit the engine and keep all its workers busy."""
    share = sum(len(segment.ids) for segment in segments) // engine.workers
    tokens = min(engine.batch_tokens * 4 // max(beam, 4), max(share * 5 // 4, _TOKENS_WORTH_A_THREAD))
    start = 0
    while start < len(segments):
        size = max(1, tokens // len(segments[start].ids))
        yield segments[start : start + size]
        start += size
