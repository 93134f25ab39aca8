"""Lines in, translations out: segments, length-sorted batches, search, and lines again."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nmtx.decode.engine import Engine
from nmtx.decode.phrases import PhraseRules
from nmtx.decode.rules import Rules
from nmtx.decode.search import Search
from nmtx.store import Description
from nmtx.text.bitext import Vocabularies
from nmtx.text.glossary import Glossary
from nmtx.text.joining import Joiner
from nmtx.text.published import PublishedSegmenter
from nmtx.text.segments import Segment, Segmenter

_TOKENS_WORTH_A_THREAD = 64


class Translation(NamedTuple):
    text: str
    score: float  # Mean log-probability of a token, averaged over the line's sentences. 0 for a copy.


Choices = list[Translation]  # Best first.


@dataclass(slots=True)
class Part:
    """A segment, and what search found for it. One that is only copied has no choices."""

    segment: Segment
    choices: Sequence[Translation] = ()
    tokens: Sequence[int] = ()  # Of the best.


class Pipeline:
    def __init__(
        self, description: Description, vocabularies: Vocabularies, glossary: Glossary | None, language_tag: str = ""
    ) -> None:
        given = description.languages, vocabularies, description.long_source, glossary
        self.segmenter = PublishedSegmenter(*given, language_tag) if vocabularies.published else Segmenter(*given)
        self._joiner = Joiner(description.languages.target, vocabularies.target)
        self._description, self._vocabularies = description, vocabularies

    def translate(self, lines: Sequence[str], engine: Engine, search: Search, n_best: int = 1) -> list[Choices]:
        return [self.combine(line, n_best) for line in self.parts(lines, engine, search, n_best)]

    def parts(self, lines: Sequence[str], engine: Engine, search: Search, n_best: int = 1) -> list[list[Part]]:
        split = [list(map(Part, segments)) for segments in self.segmenter.split(lines)]
        self._search([part for line in split for part in line], engine, search, n_best)
        fresh: list[Part] = []
        keeps = self.segmenter.keeps
        for line in split:
            for place in reversed(range(len(line))):
                part = line[place]
                if part.choices and not keeps(part.segment, best := part.choices[0].text):
                    line[place : place + 1] = replacements = list(
                        map(Part, self.segmenter.stricter(part.segment, best))
                    )
                    fresh += replacements
                elif n_best > 1:
                    part.choices = [each for each in part.choices if keeps(part.segment, each.text)]
        if fresh:
            self._search(fresh, engine, search, n_best)
        return split

    def combine(self, line: list[Part], n_best: int = 1) -> Choices:
        """The line's best translations: the best of each segment, then with one second-best or worse."""
        segments, choices = [part.segment for part in line], [part.choices for part in line if part.choices]
        best = [each[0].text for each in choices]
        total, count = sum(each[0].score for each in choices), max(1, len(choices))
        results = [Translation(self._joiner.join(segments, best), total / count)]
        if n_best > 1:
            swaps = (
                (each[0].score - other.score, place, other.text)
                for place, each in enumerate(choices)
                for other in each[1:]
            )
            for loss, place, text in heapq.nsmallest(n_best - 1, swaps):
                texts = [*best[:place], text, *best[place + 1 :]]
                results.append(Translation(self._joiner.join(segments, texts), (total - loss) / count))
        return results

    def rules(self, segment: Segment) -> Rules:
        longest = int(len(segment.ids) * max(1.5, 2 * self._description.length_ratio)) + 10
        if segment.stand_ins:
            return PhraseRules(segment.ids, longest, segment.stand_ins, self._vocabularies.target)
        # A published model should write what it writes elsewhere, so only a long loop is stopped.
        return Rules(segment.ids, longest, may_repeat=self._vocabularies.published)

    def _search(self, parts: list[Part], engine: Engine, search: Search, n_best: int) -> None:
        def fill(batch: list[Part]) -> None:
            segments = [part.segment for part in batch]
            found = search.run(engine, [each.ids for each in segments], list(map(self.rules, segments)))
            texts = iter(self._vocabularies.target.decode([each.tokens for best in found for each in best[:n_best]]))
            for part, best in zip(batch, found, strict=True):
                part.choices = [Translation(next(texts), each.score) for each in best[:n_best]]
                part.tokens = best[0].tokens

        worded = sorted((part for part in parts if part.segment.ids), key=lambda part: -len(part.segment.ids))
        batches = list(_batches(worded, engine, search.beam))
        list((engine.threads.map if engine.threads and len(batches) > 1 else map)(fill, batches))


def _batches(parts: list[Part], engine: Engine, beam: int) -> Iterator[list[Part]]:
    """Cut parts, longest first, into batches that suit the engine and keep all its workers busy."""
    share = sum(len(part.segment.ids) for part in parts) // engine.workers
    tokens = min(engine.batch_tokens * 4 // max(beam, 4), max(share * 5 // 4, _TOKENS_WORTH_A_THREAD))
    start = 0
    while start < len(parts):
        size = max(1, tokens // len(parts[start].segment.ids))
        yield parts[start : start + size]
        start += size
