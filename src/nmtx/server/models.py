"""The models that are served, and which of them a request's languages mean."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from babel import Locale

from nmtx.errors import NmtxError
from nmtx.formats.documents.template import Escape
from nmtx.protect import verbatim
from nmtx.server.refusal import RefusalError
from nmtx.store.lookup import Named
from nmtx.text import chinese, language_codes
from nmtx.text.languages import UNDETERMINED, counts_in_myriads, from_script
from nmtx.translate.translator import Translator

_OWN_CODES = {"zt": "zh", "pb": "pt"}  # LibreTranslate's, for Traditional Chinese and Brazilian Portuguese.
_TRADITIONAL = re.compile(r"zt|zh[-_](?:hant|tw|hk|mo).*", re.IGNORECASE)
_CHINESE = {"zh-Hans": "Chinese (Simplified)", "zh-Hant": "Chinese (Traditional)"}
_SAMPLE_CHARACTERS = 2_000
_LETTERS_IN_A_CHARACTER = 4  # Of Chinese, Japanese or Korean.


class Route(NamedTuple):
    translator: Translator | None  # None if the text is in the target language already.
    languages: tuple[str, str]
    respell: Escape


class Detected(NamedTuple):
    confidence: float  # The language's share of the letters, from 0 to 100.
    language: str


class Models:
    def __init__(self, translators: Sequence[Translator]) -> None:
        """Of two for the same languages, the first is used."""
        self.by_languages: dict[tuple[str, str], Translator] = {}
        self._pieces: dict[str, Callable[[list[str]], Sequence[Sequence[int]]]] = {}
        for translator in translators:
            self.by_languages.setdefault(translator.languages, translator)
            vocabularies = translator.chosen.model.vocabularies
            for language, subwords in zip(
                translator.languages, (vocabularies.source, vocabularies.target), strict=True
            ):
                self._pieces.setdefault(language, subwords.encode)

    def route(self, source: str, target: str) -> Route:
        languages = _language(source), _language(target)
        served = "This server translates " + ", ".join(map(" to ".join, self.by_languages)) + "."
        for code, language in zip((source, target), languages, strict=True):
            if language not in self._pieces:
                raise RefusalError(400, f"{code} is not supported. {served}")
        if languages not in self.by_languages and languages[0] != languages[1]:
            raise RefusalError(400, f"{target} is not available as a target language from {source}. {served}")
        respell = chinese.converter("s2tw") if _TRADITIONAL.fullmatch(target) else str
        return Route(self.by_languages.get(languages), languages, respell)

    def listed(self) -> list[dict[str, Any]]:
        """Clients look for Chinese under its older code or under its newer ones, so it has all three."""

        def codes(language: str) -> list[str]:
            return [language, *_CHINESE] if language == "zh" else [language]

        return [
            {
                "code": code,
                "name": name_of(code),
                "targets": [
                    each for source, target in self.by_languages if source == language for each in codes(target)
                ],
            }
            for language in self._pieces
            for code in codes(language)
        ]

    def detect(self, texts: Sequence[str]) -> Detected:
        """By script. Among served languages of one script, by whose vocabulary spells the text in the fewest pieces."""
        text = verbatim.without(" ".join(texts)[:_SAMPLE_CHARACTERS])
        if not (letters := sum(map(str.isalpha, text))):
            return Detected(0.0, next(iter(self._pieces)))
        shown = from_script([text])
        if shown not in (UNDETERMINED, "zh", *self._pieces):
            return Detected(100.0 * language_codes.count_letters(shown, text) / letters, shown)
        counts = {language: language_codes.count_letters(language, text) for language in self._pieces}

        def rank(language: str) -> tuple[bool, int, int]:
            weight = _LETTERS_IN_A_CHARACTER if counts_in_myriads(language) else 1
            return language == shown, counts[language] * weight, -len(self._pieces[language]([text])[0])

        best = max(counts, key=rank)
        return Detected(round(100.0 * min(1, counts[best] / letters), 1), best if counts[best] else shown)


def name_of(code: str) -> str:
    return _CHINESE.get(code) or Locale("en").languages.get(code, code)


def _language(code: str) -> str:
    return _OWN_CODES.get(code.lower()) or language_codes.canonical(code)


def load(names: Sequence[Named], tables: dict[str, Any], **options: Any) -> Models:
    """`tables` are the glossary and the memory. Each model gets them if they have its languages."""
    translators, errors = [], []
    for name in names:
        try:
            translators.append(Translator(name, **tables, **options))
        except NmtxError as error:
            errors.append(error)
            translators.append(Translator(name, **options))
    if len(errors) == len(names):
        raise errors[0]
    return Models(translators)
