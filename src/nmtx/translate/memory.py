"""A translation memory: a line, or a sentence in one, that it holds gets its approved translation."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from nmtx.protect.spans import GAP, Marked, Masked, Span, as_string, flattened
from nmtx.text.cuts import cut_at, cuts_in_proportion, word_starts
from nmtx.text.languages import CJK_PUNCTUATION, HAN, KANA, is_cjk
from nmtx.text.normalize import in_form
from nmtx.text.tokens import Kind
from nmtx.translate.frames import split_frame
from nmtx.translate.pipeline import Scored
from nmtx.translate.sentences import split_sentences

_SPACE_IN_CJK = re.compile(f"(?<=[{HAN}{KANA}{CJK_PUNCTUATION}]) (?=[{HAN}{KANA}{CJK_PUNCTUATION}])")
_LINE_BREAK = re.compile(r"(?<!\s)\s*[\r\n]\s*")

Model = Callable[[Sequence[Marked]], list[list[Scored[Marked]]]]


class Approved(NamedTuple):
    text: Marked


class Memory:
    def __init__(self, pairs: Iterable[tuple[str, str]], languages: tuple[str, str]) -> None:
        """Of two translations of one segment, the later counts."""
        self._languages = languages
        self.used = 0  # In this many lines.
        self._targets = {_key(source): target for source, target in pairs if source.strip() and target.strip()}

    def translate(self, lines: Sequence[Marked], model: Model) -> list[list[Scored[Marked]]]:
        """A line with anything approved in it has one translation."""
        split = list(map(self._split, lines))
        found = iter(model([part for parts in split for part in parts if not isinstance(part, Approved)]))
        translated = []
        for parts in split:
            choices = [[Scored(part.text, 0.0)] if isinstance(part, Approved) else next(found) for part in parts]
            self.used += len(parts) > 1 or isinstance(parts[0], Approved)
            best = [each[0] for each in choices]
            whole = Scored(flattened(item for each in best for item in each.text), min(each.score for each in best))
            translated.append(choices[0] if len(parts) == 1 else [whole])
        return translated

    def _split(self, line: Marked) -> list[Approved | Marked]:
        """What is approved, and between that what the model must translate. If nothing is, the line alone."""
        written = as_string(line)
        if written == written.strip() and "\t" not in written and (approved := self._find(line)):
            return [approved]
        parts: list[Approved | Marked] = []
        has_match = False
        for cell in split_frame(line, *self._languages):
            if isinstance(cell, str):
                parts.append(Approved((cell,)))
                continue
            for number, sentence in enumerate([cell] if self._find(cell) else self._sentences(cell)):
                has_match |= (approved := self._find(sentence)) is not None
                parts += [Approved((" ",))] * (number > 0 and not is_cjk(self._languages[1]))
                parts.append(approved or sentence)
        return parts if has_match else [line]

    def _sentences(self, cell: Marked) -> list[Marked]:
        text = "".join(item if isinstance(item, str) else GAP for item in cell)
        spans = [item for item in cell if isinstance(item, Span)]
        if text.count(GAP) != len(spans):
            return [cell]
        remaining, sentences = iter(spans), list[Marked]()
        for each in split_sentences(text, self._languages[0]):
            items = tuple(filter(None, Masked(each, list(islice(remaining, each.count(GAP)))).items()))
            closing = tuple(takewhile(lambda item: isinstance(item, Span) and item.closes, items)) if sentences else ()
            sentences[-1:] = [*(last + closing for last in sentences[-1:]), items[len(closing) :]]
        return list(filter(None, sentences))

    def _find(self, text: Marked) -> Approved | None:
        """With its markup if the memory has that. Otherwise by its words, and then tags go where they stood."""
        spans = [item for item in text if isinstance(item, Span)]
        if (target := self._target(as_string(text))) and (found := _with_spans(target, spans)):
            return Approved(found)
        if not spans or any(span.kind is not Kind.MARK for span in spans):
            return None
        stretches = [""]
        for item in text:
            stretches[-1:] = [stretches[-1] + item] if isinstance(item, str) else [stretches[-1], ""]
        if not (target := self._target("".join(stretches))):
            return None
        sizes = [size for size in map(len, stretches) if size]
        parts = iter(cut_at(target, cuts_in_proportion(target, word_starts(target), sizes)))
        shared = [next(parts) if stretch else "" for stretch in stretches]
        return Approved(flattened(_spaces_outside(shared, spans)))

    def _target(self, source: str) -> str | None:
        target = self._targets.get(_key(source))
        return target and _LINE_BREAK.sub(" ", target.strip())


def _key(text: str) -> str:
    return _SPACE_IN_CJK.sub("", " ".join(in_form("NFC", text).split()))


def _with_spans(target: str, spans: Sequence[Span]) -> Marked | None:
    """None unless it has each of them once, in any order that they must keep."""
    if not spans:
        return (target,)
    written = sorted({span.target for span in spans}, key=len, reverse=True)
    parts, unused = re.split(f"({'|'.join(map(re.escape, written))})", target), list(spans)
    items: list[str | Span] = list(parts)
    for place in range(1, len(parts), 2):
        if not (span := next((each for each in unused if each.target == parts[place]), None)):
            return None
        items[place] = unused.pop(unused.index(span))
    is_in_order = [each for each in items if isinstance(each, Span) and each.ordered] == [s for s in spans if s.ordered]
    return flattened(items) if is_in_order and not unused else None


def _spaces_outside(texts: Sequence[str], tags: Sequence[Span]) -> Iterator[str | Span]:
    for text, tag in zip(texts, tags, strict=False):
        inner = text.rstrip(" ") if tag.closes else text
        yield from (inner, tag, text[len(inner) :])
    yield texts[-1]
