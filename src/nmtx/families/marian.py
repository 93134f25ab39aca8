"""Published Marian (OPUS-MT) models, and models fine-tuned from them. `store/marian.py` reads their files."""

import re
from collections.abc import Sequence
from functools import partial

from nmtx.errors import NmtxError
from nmtx.families.family import Family
from nmtx.protect.substitutes import Substitutes
from nmtx.text.languages import is_foreign_to
from nmtx.text.normalize import Language, LightNormalizer
from nmtx.text.subwords import Subwords, for_each
from nmtx.text.tokens import END, UNKNOWN
from nmtx.text.vocabularies import Vocabularies

_LANGUAGE_TAG = re.compile(r"\s*(>>[\w-]{1,30}<<)\s*")


class MarianSubwords(Subwords):
    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """By spelling, as Marian does it: a character that this side lacks may be a piece of the other."""
        rows = for_each(partial(self._processor.encode, out_type=str), list(texts))
        return list(map(self.ids, rows))

    def writable_ids(self, language: str) -> Sequence[int]:
        """Its own pieces, and runs of characters that it lacks: % and X, in opus-mt-zh-en."""
        is_unused = list(map(self._processor.is_unused, range(len(self))))
        own = {piece for piece, unused in zip(self.pieces, is_unused, strict=True) if not unused}
        return [
            token
            for token, piece in enumerate(self.pieces)
            if not is_unused[token] or (own.isdisjoint(piece) and not is_foreign_to(language, piece))
        ]


class MarianVocabularies(Vocabularies):
    subwords = MarianSubwords

    def encode_source(self, texts: Sequence[str]) -> list[list[int]]:
        """Any language tag, the pieces, and the end token."""
        parts = [self.split_language_tag(text) for text in texts]
        rows = self.source.encode([text for _, text in parts])
        return [[*self.source.ids([tag] if tag else []), *row, END] for (tag, _), row in zip(parts, rows, strict=True)]

    def language_tags(self) -> list[str]:
        return list(filter(_LANGUAGE_TAG.fullmatch, self.source.pieces))

    def split_language_tag(self, text: str) -> tuple[str, str]:
        if not (match := _LANGUAGE_TAG.match(text)):
            return "", text
        if self.source.ids([match[1]]) == [UNKNOWN]:
            known = " ".join(self.language_tags())
            fix = f"use one of {known}" if known else "leave it out; this model has one target language."
            raise NmtxError(f"the model does not know the language tag {match[1]}.", fix)
        return match[1], text[match.end() :]


class Marian(Family):
    name = "marian"
    vocabularies = MarianVocabularies
    normalizer = LightNormalizer
    protection = Substitutes
    fixed_activation_scales = False  # Their outliers are unknown, and sentences of random pieces might not show them.
    uses_augmentation = False  # They have no placeholders to learn, and their pieces are not BPE's.
    # They should write here what they write elsewhere.
    copies_names = reads_framing = may_repeat_words = True
    may_invent_digits = False

    def describe_preprocessing(self, source: Language) -> str:
        return "ending each source with the piece </s>, which the model expects"
