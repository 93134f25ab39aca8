"""A corpus as given: read and checked, with its languages, but not yet worked on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from nmtx.data.settings import DataSettings
from nmtx.data.spool import Spool, spool
from nmtx.errors import NmtxError
from nmtx.text import languages
from nmtx.text.bitext import Languages, Vocabularies
from nmtx.text.normalize import Normalizer

Inherited = tuple[Languages, Vocabularies]


@dataclass
class RawCorpus:
    settings: DataSettings
    spools: list[Spool]
    valid: Spool | None
    inherited: Inherited | None  # A model's own text handling, when the corpus is to fine-tune it.

    @classmethod
    def read(cls, settings: DataSettings, scratch: Path, inherited: Inherited | None = None) -> "RawCorpus":
        spools = [spool(files, settings.encoding, scratch / str(n)) for n, files in enumerate(settings.corpora)]
        valid = spool(settings.valid, settings.encoding, scratch / "valid") if settings.valid else None
        return cls(settings, spools, valid, inherited)

    @property
    def fingerprint(self) -> str:
        parts = [
            [(each.digest, each.odd_rows) for each in (*self.spools, self.valid) if each],
            [files.weight for files in self.settings.corpora],
            str(self.languages()),
            self.settings.subwords.to_yaml(),
            self.inherited and (self.inherited[1].source.proto, self.inherited[1].target.proto),
        ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def languages(self) -> Languages:
        files = self.spools[0].files
        samples = list(zip(*(pair for each in self.spools for pair in each.sample), strict=True))
        paths = [files.source, files.target][:: -1 if files.reverse else 1]
        named = [languages.from_name(path) if path and files.target else None for path in paths]
        found = [
            name if name and languages.could_be(name, sample) else languages.from_script(sample)
            for name, sample in zip(named, samples, strict=True)
        ]
        source, target = self.settings.languages.split("-") if self.settings.languages else found
        if not all(map(languages.could_be, (source, target), samples)):
            raise NmtxError(
                f"the languages are given as {source}-{target}, but the text of {files} is {'-'.join(found)}.",
                "put the source first, or correct `--langs`; `und` stands for any other language or script.",
            )
        if self.valid and not all(map(languages.could_be, (source, target), zip(*self.valid.sample, strict=True))):
            raise NmtxError(f"{self.valid.files} are not {source}-{target}.", "give the source file first.")
        if not self.inherited:
            return Languages(source=Normalizer.for_source(source, samples[0]), target=Normalizer(language=target))
        own = self.inherited[0]
        for given, side in [(source, own.source), (target, own.target)]:
            if languages.UNDETERMINED not in (given, side.language) and given != side.language:
                raise NmtxError(
                    f"the model translates {own}, but {files} seem to be {source}-{target}.",
                    f"put the source file first, or give `--langs {own}` if they are {own}.",
                )
        return own
