"""Protection for a model that has no placeholders, but copies well.

It first reads the sentence as typed. If it loses a span, it reads a substitute for each, which search then makes it
write. A glossary term's substitute is its translation. What the model cannot spell, or did not copy, gets a letter, and
a tag gets a bracket.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from nmtx.protect.numbers import check
from nmtx.protect.protection import Protection
from nmtx.protect.spans import GAP, Masked, Span
from nmtx.text import words
from nmtx.text.languages import is_cjk, is_foreign_to
from nmtx.text.tokens import UNKNOWN, Kind

_LETTERS = "XYZQWKJVBCDFGHLMNPRT"
_MOST_FORCED = 6  # Phrases in a sentence. With more, they land anywhere.
_MOST_PIECES = 12  # In a substitute.
_MOST_TYPED_CHARACTERS = 200  # In a sentence's spans. More could be over what the model can read.


class Substitutes(Protection):
    def has_room(self, spans: Sequence[Span], is_retry: bool) -> bool:
        return len(spans) <= (_MOST_FORCED if is_retry else len(_LETTERS))

    def phrases(self, masked: Masked, failed: str | None) -> Sequence[str]:
        spans = masked.spans
        # As typed, nothing would show that two `%s` had changed places.
        by_letter = sum(span.is_argument for span in spans) > 1
        too_long = sum(len(span.source) for span in spans) > _MOST_TYPED_CHARACTERS
        if (failed is None and not by_letter and not too_long) or len(spans) > len(_LETTERS):
            return ()
        taken = masked.text + " ".join(span.target for span in spans)
        # A letter that the model cannot spell still does as a name for the span, which then goes at the end.
        letters = sorted(_LETTERS, key=lambda letter: (not self._spells(letter), letter in taken))
        chosen = []
        for span in spans:
            if span.kind is Kind.MARK:
                own = "[" if span.opens else "]" if span.is_tag and span.closes else "*"
                fits = own not in masked.text
            else:
                # A span that the first pass lost gets a letter, so that it cannot be miscopied.
                own, copied = span.target, not span.is_argument and not words.missing([span.target], failed or "")
                fits = span.kind is Kind.TERM or copied
            chosen.append(own if fits and self._spells(own) else letters.pop(0))
        return chosen

    def model_input(self, masked: Masked, phrases: Sequence[str]) -> str:
        if not phrases:
            return masked.as_typed()
        text, *rest = masked.text.split(GAP)
        for substitute, following in zip(phrases, rest, strict=True):
            text = _joined(_joined(text, substitute), following)
        return text

    def arrived(self, spans: Sequence[Span], phrases: Sequence[str], translation: str) -> bool:
        if phrases:
            return True
        # A number may take another form, as long as it keeps its value.
        rest = _without([span for span in spans if not span.number], translation)
        numbers = [span.number for span in spans if span.number]
        return rest is not None and (not numbers or check.arrived(numbers, rest, self._target))

    def restore(self, spans: Sequence[Span], phrases: Sequence[str], translation: str) -> list[str | Span]:
        if not phrases:  # The model's own text stands, but a format must be able to tell markup and addresses from it.
            spans = [
                span for span in spans if span.holds_markup or not (span.kind is Kind.MARK or _may_be_wording(span))
            ]
        waiting = defaultdict(list)
        for phrase, span in zip(phrases or [span.target for span in spans], spans, strict=True):
            waiting[phrase].append(span)
        wording = {span.target for span in spans if _may_be_wording(span)}
        text, found, place = "", [], 0
        for start, end in words.find_whole(waiting, translation, plural=True):
            phrase = translation[start:end]
            text += translation[place:start] + (GAP if waiting[phrase] else phrase if phrase in wording else "")
            found += [waiting[phrase].pop(0)] if waiting[phrase] else []
            place = end
        text += translation[place:]
        unplaced = [span for each in waiting.values() for span in each]
        body = text.rstrip(".?!。？！ ")
        text = re.sub(" +", " ", body + GAP * len(unplaced) + text[len(body) :])
        return Masked(re.sub(f" ?{GAP} ?", GAP, text) if is_cjk(self._target) else text, found + unplaced).items()

    def _spells(self, text: str) -> bool:
        vocabularies = self._vocabularies
        (source,), (target,) = vocabularies.source.encode([text]), vocabularies.target.encode([text])
        fits = UNKNOWN not in source + target and len(target) <= _MOST_PIECES
        fits &= not is_foreign_to(self._target, text)  # The int8 engine does not score such pieces.
        return fits and vocabularies.target.decode([target]) == [text]


def _without(spans: Sequence[Span], translation: str) -> str | None:
    """A translation of the text as typed, less the spans; or None if one is missing, doubled or out of order."""
    targets, ordered = [span.target for span in spans], [span.target for span in spans if span.ordered]
    matches = words.find_whole(targets, translation, plural=True)
    found = [translation[start:end] for start, end in matches]
    surplus = Counter(found) - Counter(targets)
    if Counter(targets) - Counter(found) or any(s.target in surplus and not _may_be_wording(s) for s in spans):
        return None
    if [each for each in found if each in ordered] != ordered:
        return None
    for start, end in reversed(matches):
        translation = translation[:start] + GAP + translation[end:]
    return translation


def _may_be_wording(span: Span) -> bool:
    """Whether the same text may fairly translate something else in the sentence too."""
    return span.kind in (Kind.TERM, Kind.NUMBER) or span.target.replace(" ", "").isalnum()


def _joined(left: str, right: str) -> str:
    """With a space wherever a substitute would run into a word or another substitute."""
    return left + " " * bool(words.SPACED_LETTER.match(left[-1:]) and words.SPACED_LETTER.match(right[:1])) + right
