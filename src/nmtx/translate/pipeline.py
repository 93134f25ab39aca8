"""Marked text in, marked text out: segments, length-sorted batches, search, and lines again."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from nmtx.decode.constraints import Constraints
from nmtx.decode.engine import Engine
from nmtx.decode.phrases import Phrases
from nmtx.decode.search import Search
from nmtx.protect.glossary import Glossary
from nmtx.protect.spans import Marked, as_string
from nmtx.store.model_folder import Description
from nmtx.text.normalize import Language, Languages
from nmtx.text.vocabularies import Vocabularies
from nmtx.translate.joining import Joiner
from nmtx.translate.segments import Segment, Segmenter
from nmtx.translate.targets import target_choice
from nmtx.translate.verification import Verifier

_TOKENS_WORTH_A_THREAD = 24

T = TypeVar("T")


class Scored(NamedTuple, Generic[T]):
    text: T
    score: float


Choices = list[Scored[Marked]]  # A line's translations, best first.


@dataclass(slots=True)
class Part:
    """A segment, and what search found for it, best first. One that is only copied has no choices."""

    segment: Segment
    choices: Sequence[Scored[str]] = ()
    tokens: Sequence[int] = ()  # Of the best.
    was_forced: bool = False  # The best has a phrase only because search would not let it end without.


class Direction(NamedTuple):
    """The text handling for one target language. Only a multilingual model has several."""

    languages: Languages
    segmenter: Segmenter
    verifier: Verifier
    joiner: Joiner


class Line(NamedTuple):
    direction: Direction
    parts: list[Part]


class Pipeline:
    def __init__(
        self,
        description: Description,
        vocabularies: Vocabularies,
        glossary: Glossary | None = None,
        to: str | None = None,
    ) -> None:
        """`to` is the target language. A multilingual model uses it for the lines that have no tag of their own."""
        self._description, self._vocabularies, self._glossary, self._to = description, vocabularies, glossary, to
        self.language_tag, self.respell = target_choice(to, description, vocabularies)
        self._direction = cache(self._new_direction)
        self.languages = self._direction(self.language_tag).languages

    def __reduce__(self) -> tuple[type["Pipeline"], tuple[object, ...]]:
        return type(self), (self._description, self._vocabularies, self._glossary, self._to)

    def translate(self, lines: Sequence[Marked], engine: Engine, search: Search, n_best: int = 1) -> list[Choices]:
        return [self.join(line, n_best) for line in self.decode(self.split(lines), engine, search, n_best)]

    def split(self, lines: Sequence[Marked]) -> list[Line]:
        by_tag: defaultdict[str, dict[int, Marked]] = defaultdict(dict)
        for number, line in enumerate(lines):
            tag, rest = (
                self._vocabularies.split_language_tag(line[0]) if line and isinstance(line[0], str) else ("", "")
            )
            by_tag[tag or self.language_tag][number] = (rest, *line[1:]) if tag else line
        split = {}
        for tag, group in by_tag.items():
            direction = self._direction(tag)
            for number, segments in zip(group, direction.segmenter.split(list(group.values())), strict=True):
                split[number] = Line(direction, list(map(Part, segments)))
        return [split[number] for number in range(len(lines))]

    def decode(self, lines: list[Line], engine: Engine, search: Search, n_best: int = 1) -> list[Line]:
        """Fill in each part's choices. A part whose translation loses something is replaced, and decoded again."""
        self._search([part for line in lines for part in line.parts], engine, search, n_best)
        for instead_of in (partial(_retry_if_lacking, checks_all=n_best > 1), _retry_if_forced):
            if retries := _replace_parts(lines, instead_of):
                self._search(retries, engine, search, n_best)
        return lines

    def join(self, line: Line, n_best: int = 1) -> Choices:
        """The line's best distinct translations: the best of each segment, then with one second-best or worse."""
        segments, choices = [part.segment for part in line.parts], [part.choices for part in line.parts if part.choices]
        best, join = [each[0].text for each in choices], line.direction.joiner.join
        total, count = sum(each[0].score for each in choices), max(1, len(choices))
        found = [Scored(join(segments, best), total / count)]
        if n_best > 1:
            swaps = [
                (each[0].score - other.score, n, other.text) for n, each in enumerate(choices) for other in each[1:]
            ]
            heapq.heapify(swaps)
            while swaps and len(found) < n_best:  # Different pieces can spell the same text.
                loss, place, text = heapq.heappop(swaps)
                other = join(segments, [*best[:place], text, *best[place + 1 :]])
                if as_string(other) not in (as_string(each.text) for each in found):
                    found.append(Scored(other, (total - loss) / count))
        return found

    def constraints(self, segment: Segment) -> Constraints:
        longest = int(len(segment.ids) * max(1.5, 2 * self._description.length_ratio)) + 10
        if segment.phrases:
            return Constraints(segment.ids, longest, True, phrases=Phrases(segment.phrases, self._vocabularies.target))
        forbidden = self._digit_tokens if segment.forbids_digits else frozenset()
        return Constraints(segment.ids, longest, self._description.family.may_repeat_words, forbidden)

    @cached_property
    def _digit_tokens(self) -> frozenset[int]:
        spelt = self._vocabularies.target.decode([[token] for token in range(len(self._vocabularies.target))])
        return frozenset(token for token, text in enumerate(spelt) if any(map(str.isdecimal, text)))

    def _new_direction(self, tag: str) -> Direction:
        description, vocabularies = self._description, self._vocabularies
        if tag:
            from nmtx.text import language_codes

            if language_codes.is_known(code := language_codes.canonical(tag.strip("<>"))):
                languages = Languages(source=description.languages.source, target=Language(language=code))
                description = description.model_copy(update={"languages": languages})
        segmenter = Segmenter(description, vocabularies, self._glossary, tag)
        joiner = Joiner(description, vocabularies.target, segmenter.protection, self.respell)
        return Direction(description.languages, segmenter, Verifier(description, segmenter), joiner)

    def _search(self, parts: list[Part], engine: Engine, search: Search, n_best: int) -> None:
        kept = 1 if n_best == 1 else search.beam

        def fill(batch: list[Part]) -> None:
            segments = [part.segment for part in batch]
            constraints = list(map(self.constraints, segments))
            found = search.run(engine, [each.ids for each in segments], constraints)
            texts = iter(self._vocabularies.target.decode([each.tokens for best in found for each in best[:kept]]))
            for part, best, each in zip(batch, found, constraints, strict=True):
                part.choices = [Scored(next(texts), choice.score) for choice in best[:kept]]
                part.tokens = best[0].tokens
                part.was_forced = bool(each.phrases and each.phrases.were_forced(part.tokens))

        worded = sorted((part for part in parts if part.segment.ids), key=lambda part: -len(part.segment.ids))
        batches = list(_batches(worded, engine, search.beam))
        list((engine.threads.map if engine.threads and len(batches) > 1 else map)(fill, batches))


def _replace_parts(lines: list[Line], instead_of: Callable[[Verifier, Part], list[Segment]]) -> list[Part]:
    """Returns the new parts."""
    new: list[Part] = []
    for direction, parts in lines:
        for place in reversed(range(len(parts))):
            if parts[place].choices and (segments := instead_of(direction.verifier, parts[place])):
                parts[place : place + 1] = replacements = list(map(Part, segments))
                new += replacements
    return new


def _retry_if_lacking(verifier: Verifier, part: Part, checks_all: bool) -> list[Segment]:
    """If the best is whole, any other choices that are not are dropped."""
    if not verifier.keeps(part.segment, best := part.choices[0].text):
        return verifier.segments_to_retry(part.segment, best)
    if checks_all:
        part.choices = [each for each in part.choices if verifier.keeps(part.segment, each.text)]
    return []


def _retry_if_forced(verifier: Verifier, part: Part) -> list[Segment]:
    return verifier.with_terms_as_names(part.segment) if part.was_forced else []


def _batches(parts: list[Part], engine: Engine, beam: int) -> Iterator[list[Part]]:
    """Cut parts, longest first, into batches that suit the engine and keep all its threads busy."""
    share = sum(len(part.segment.ids) for part in parts) / (engine.threads.count if engine.threads else 1)
    most, start = engine.batch_tokens * 4 // max(beam, 4), 0
    while start < len(parts):
        fitting = parts[start : start + max(1, most // len(parts[start].segment.ids))]
        before = accumulate((len(part.segment.ids) for part in fitting[:-1]), initial=0)
        size = sum(tokens < max(share, _TOKENS_WORTH_A_THREAD) for tokens in before)
        yield fitting[:size]
        start += size
