"""A corpus as given: read and checked, with its languages, but not yet worked on."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nmtx.data.chunks import ChunkedInput, in_chunks, read_in_chunks
from nmtx.data.settings import DataSettings, Files
from nmtx.errors import NmtxError
from nmtx.families import NATIVE, Family
from nmtx.formats.corpora import Pair
from nmtx.text import language_codes, languages
from nmtx.text.common_words import likeness, words_of
from nmtx.text.normalize import Language, Languages
from nmtx.text.vocabularies import Vocabularies


class Inherited(NamedTuple):
    """A model's own text handling, for a corpus that is to fine-tune it."""

    family: Family
    languages: Languages
    vocabularies: Vocabularies


@dataclass
class RawCorpus:
    settings: DataSettings
    inputs: list[ChunkedInput]
    valid: ChunkedInput | None
    inherited: Inherited | None

    @classmethod
    def read(
        cls,
        settings: DataSettings,
        scratch: Path,
        inherited: Inherited | None = None,
        pairs: Iterable[Pair] | None = None,
    ) -> "RawCorpus":
        """`pairs` come from a program, in place of files.

        A table's columns follow the languages that are given, or inherited, or else found in the first corpus.
        """
        raw, wanted = cls(settings, [], None, inherited), inherited.languages.codes if inherited else None
        if settings.languages:
            wanted = settings.languages.partition("-")[::2]
        for number, files in enumerate(settings.corpora):
            raw.inputs.append(read_in_chunks(files, settings.encoding, scratch / str(number), wanted))
            wanted = wanted or raw._found_languages()
        if pairs is not None:
            raw.inputs.append(in_chunks(pairs, Files(source=Path("pairs")), scratch / "pairs"))
        if settings.valid:
            raw.valid = read_in_chunks(settings.valid, settings.encoding, scratch / "valid", wanted, is_validation=True)
        raw._check_directions()
        return raw

    @property
    def family(self) -> Family:
        return self.inherited.family if self.inherited else NATIVE

    def fingerprint(self, languages: Languages | None = None) -> str:
        """An unfinished run records this, so it must never change for the same input."""
        inherited = self.inherited and self.inherited.vocabularies
        parts = [
            [(each.digest, each.odd_rows) for each in (*self.inputs, self.valid) if each],
            [each.weight for each in self.inputs],
            str(languages or self.languages()),
            self.settings.subwords.to_yaml(),
            inherited and (inherited.source.proto, inherited.target.proto),
        ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def languages(self) -> Languages:
        files, samples, found = self.inputs[0].files, self._samples(), self._found_languages()
        source, target = self.settings.languages.split("-") if self.settings.languages else found
        if not all(map(languages.could_be, (source, target), samples)):
            raise NmtxError(
                f"the languages are given as {source}-{target}, but the text of {files} is {'-'.join(found)}.",
                "put the source first, or correct `--langs`; `und` stands for any other language or script.",
            )
        if self.valid and not all(map(languages.could_be, (source, target), zip(*self.valid.sample, strict=True))):
            raise NmtxError(f"{self.valid.files} are not {source}-{target}.", "give the source file first.")
        if not self.inherited:
            return Languages(source=Language.for_source(source, samples[0]), target=Language(language=target))
        own = self.inherited.languages
        if not all(map(language_codes.may_be_same, (source, target), own.codes)):
            raise NmtxError(
                f"the model translates {own}, but {files} seem to be {source}-{target}.",
                f"put the source file first, or give `--langs {own}` if they are {own}.",
            )
        return own

    def _check_directions(self) -> None:
        """Every other corpus, and the validation set, must run the way that the first does."""
        if not self.inputs or not (others := list(filter(None, [*self.inputs[1:], self.valid]))):
            return
        first = list(map(words_of, zip(*self.inputs[0].sample, strict=True)))
        for other in others:
            sides = zip(map(words_of, zip(*other.sample, strict=True)), first, first[::-1], strict=True)
            if all(likeness(words, opposite) > 2 * likeness(words, own) for words, own, opposite in sides):
                raise NmtxError(
                    f"the text of {other.files} runs the other way from that of {self.inputs[0].files}.",
                    "give the source first in both.",
                )

    def _samples(self) -> list[tuple[str, ...]]:
        return list(zip(*(pair for each in self.inputs for pair in each.sample), strict=True))

    def _found_languages(self) -> tuple[str, str]:
        """From a table's header or the files' names, unless the text is in another script. Else from the script."""
        files = self.inputs[0].files
        paths = [files.source, files.target][:: -1 if files.reverse else 1]
        named = (
            [language_codes.from_name(path) for path in paths if path]
            if files.target
            else self.inputs[0].named_languages
        )
        source, target = map(language_codes.of_text, named, self._samples())
        return source, target
