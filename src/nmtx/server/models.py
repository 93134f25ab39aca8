"""The models that are served, and which of them a request's languages mean."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from babel import Locale

from nmtx.errors import NmtxError
from nmtx.formats.documents.template import Escape
from nmtx.protect import verbatim
from nmtx.server.refusal import RefusalError
from nmtx.store.lookup import Named, open_model
from nmtx.text import chinese, language_codes
from nmtx.text.languages import LETTER, UNDETERMINED, counts_in_myriads, from_script
from nmtx.translate.translator import Translator

_OWN_CODES = {"zt": "zh", "pb": "pt"}  # LibreTranslate's, for Traditional Chinese and Brazilian Portuguese.
_CHINESE = {"zh-Hans": "Chinese (Simplified)", "zh-Hant": "Chinese (Traditional)"}
_log = logging.getLogger("nmtx")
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
        self._served = "This server translates " + ", ".join(map(" to ".join, self.by_languages)) + "."

    def route(self, source: str, target: str) -> Route:
        languages = _language(source), _language(target)
        for code, language in zip((source, target), languages, strict=True):
            if language not in self._pieces:
                raise RefusalError(400, f"{code} is not supported. {self._served}")
        if languages not in self.by_languages and languages[0] != languages[1]:
            raise RefusalError(400, f"{target} is not available as a target language from {source}. {self._served}")
        respell = chinese.script_for(target)
        if languages == ("zh", "zh") and respell is str and chinese.script_for(source) is not str:
            respell = chinese.simplified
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

    def route_for(self, text: str, source: str, target: str) -> tuple[Route, Detected | None]:
        """`source` may be `auto`. Then a text with any Chinese in it is Chinese, if that can be translated."""
        if source.lower() != "auto":
            return self.route(source, target), None
        sources = [each for each, to in self.by_languages if to == _language(target)]
        detected = self.detect([text])
        if not LETTER.search(verbatim.without(text[:_SAMPLE_CHARACTERS])):
            detected = Detected(0.0, sources[0] if sources else target)
        elif detected.language == _language(target):
            present = (each for each in sources if _has_enough_of(each, text))
            detected = Detected(100 - detected.confidence, found) if (found := next(present, None)) else detected
        elif detected.language == UNDETERMINED and UNDETERMINED not in self._pieces:
            raise RefusalError(400, f"The text's language is not supported. {self._served}")
        return self.route(detected.language, target), detected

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


def _has_enough_of(language: str, text: str) -> bool:
    """Any Chinese is worth translating. Latin letters must be most, since Chinese text holds names in them."""
    if counts_in_myriads(language):
        return language_codes.has_script_of(language, text)
    text = verbatim.without(text[:_SAMPLE_CHARACTERS])
    letters = language_codes.count_letters(language, text)
    return from_script([text]) == UNDETERMINED and language_codes.has_script_of("zh", text) and letters > 0


def name_of(code: str) -> str:
    return _CHINESE.get(code) or Locale("en").languages.get(code, code)


def _language(code: str) -> str:
    return _OWN_CODES.get(code.lower()) or language_codes.canonical(code)


def load(names: Sequence[Named], tables: Mapping[str, Any], to: str | None, **options: Any) -> Models:
    """`tables` are the glossary and the memory. Each goes to the models that can use it, and must suit one."""
    translators, given = [], {kind: path for kind, path in tables.items() if path}
    refused: dict[str, list[NmtxError]] = {kind: [] for kind in given}
    multilingual = [name for name in names if to and open_model(name).vocabularies.language_tags()]
    if to and not multilingual:
        raise NmtxError("no model here has several target languages.", "leave out `--to`; each request names its own.")
    for name in names:
        new = partial(Translator, name, to=to if name in multilingual else None, **options)
        usable = dict(given)
        for kind, path in given.items() if len(names) > 1 else ():
            try:
                new(**{kind: path}).close()
            except NmtxError as error:
                _log.warning(f"{name} is served without the {kind}: {error.problem}")
                refused[kind].append(error)
                del usable[kind]
        translators.append(new(**usable))
    if unused := [errors[0] for errors in refused.values() if len(errors) == len(names)]:
        raise unused[0]
    return Models(translators)
