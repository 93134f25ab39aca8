"""Reading and checking all that a run is given, before anything in its folder changes."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from nmtx.data.chunks import ChunkedInput, in_chunks
from nmtx.data.corpus import Corpus
from nmtx.data.raw_corpus import Inherited, RawCorpus
from nmtx.data.settings import Files, SubwordSettings
from nmtx.errors import NmtxError
from nmtx.formats.corpora import Pair, has_columns, is_table, refuse_all_but_lines
from nmtx.formats.lines import read_lines
from nmtx.store.lookup import open_model
from nmtx.store.model_folder import StoredModel
from nmtx.system.files import real_path
from nmtx.text.common_words import likeness, words_of
from nmtx.text.language_codes import from_name, may_be_same, of_text
from nmtx.text.languages import UNDETERMINED, could_be, is_latin
from nmtx.text.normalize import Languages
from nmtx.training.settings import NetworkSettings, Settings
from nmtx.training.teacher import target_of

_OPENING = 100  # Lines.


@dataclass
class Inputs:
    data: RawCorpus | Corpus  # With a teacher and source text alone, it has no pairs yet.
    parent: StoredModel | None = None  # To fine-tune.
    teacher: StoredModel | None = None
    text: ChunkedInput | None = None  # Monolingual, with each line on both sides of a pair.
    taught: Sequence[str] = ()  # The languages that the teacher is to translate from and into.

    @cached_property
    def teacher_target(self) -> str | None:
        return target_of(self.teacher, self.taught[1]) if self.teacher else None

    def fingerprint(self, languages: Languages | None = None) -> str:
        if isinstance(self.data, Corpus):
            return self.data.manifest.fingerprint
        if self.teacher and not self.data.inputs:
            languages = self.teacher.description.languages
        return self.data.fingerprint(languages)

    def synthetic_fingerprint(self) -> str | None:
        """Of all that synthetic pairs are made from, beside the real ones."""
        parts = [self.text and self.text.digest, self.teacher and self.teacher.digest()]
        parts += filter(None, [self.teacher_target])
        return hashlib.sha256(repr(parts).encode()).hexdigest() if any(parts) else None


def inherited_from(model: StoredModel) -> Inherited:
    return Inherited(model.family, model.description.languages, model.vocabularies)


def read_inputs(settings: Settings, output: Path, scratch: Path, pairs: Iterable[Pair] | None = None) -> Inputs:
    _check_combination(settings)
    parent, teacher = (_open_other_than(name, output) for name in (settings.start_from, settings.teacher))
    if settings.prepared:
        return Inputs(_prepared(settings.prepared, parent), parent)
    settings, inherited = settings.with_preset_subwords(), inherited_from(parent) if parent else None
    if teacher and pairs is None and (path := _source_text_alone(settings)):
        text = _monolingual(read_lines(path, settings.encoding), path, scratch)
        no_pairs = RawCorpus.read(settings.model_copy(update={"corpora": ()}), scratch, inherited)
        named = of_text(from_name(path), [pair[0] for pair in text.sample]), UNDETERMINED
        taught = _taught(teacher, settings.languages.split("-") if settings.languages else named, str(path))
        if no_pairs.valid:
            alone = RawCorpus(settings, [no_pairs.valid], None, None)
            _check_teacher(teacher, alone.languages().codes, str(no_pairs.valid.files))
        if parent:
            _check_teacher(teacher, parent.description.languages.codes, parent.name)
        _check_source_text(teacher, text)
        return Inputs(no_pairs, parent, teacher, text, taught)
    raw = RawCorpus.read(settings, scratch, inherited, pairs)
    if teacher:
        taught = _taught(teacher, raw.languages().codes, str(raw.inputs[0].files))
        _check_source_text(teacher, raw.inputs[0])
        return Inputs(raw, parent, teacher, taught=taught)
    if not settings.mono:
        return Inputs(raw, parent)
    refuse_all_but_lines(settings.mono, "put its sentences in a .txt file, one a line.")
    text = _monolingual(read_lines(settings.mono, settings.encoding), settings.mono, scratch)
    _check_is_target_language(text, raw)
    return Inputs(raw, parent, text=text)


def _check_combination(settings: Settings) -> None:
    if settings.start_from and settings.network != NetworkSettings():
        raise NmtxError("a model that is fine-tuned keeps its own size.", "leave out `--preset` and `network`.")
    if settings.subwords != SubwordSettings() and (settings.start_from or settings.prepared):
        raise NmtxError("a prepared corpus or a `--from` model has its own subwords.", "leave out `subwords`.")
    if settings.mono and settings.teacher:
        raise NmtxError(
            "`--mono` and `--teacher` do not go together.", "train with `--mono` first, then teach from that."
        )
    if settings.prepared and (settings.mono or settings.teacher):
        raise NmtxError("`--mono` and `--teacher` need text, not a prepared corpus.", "give the text files themselves.")
    if settings.prepared and (settings.corpora or settings.valid or settings.languages):
        raise NmtxError(
            f"{settings.prepared} is prepared, so its text, validation set and languages are fixed.",
            "give `corpora`, `--valid` and `--langs` to `nmtx prep`, not to `nmtx train`.",
        )


def _open_other_than(name: str | None, output: Path) -> StoredModel | None:
    model = open_model(name) if name else None
    if model and real_path(model.folder) == real_path(output):
        raise NmtxError(
            f"{output} is both the model to start from and the one to write.",
            "name a new folder with `-o`, so that the first model survives.",
        )
    return model


def _prepared(folder: Path, parent: StoredModel | None) -> Corpus:
    corpus = Corpus(folder)
    if parent and corpus.vocabularies != parent.vocabularies:
        raise NmtxError(
            f"{folder} was prepared with other subwords than {parent.name} has.",
            "give `nmtx train --from` the text files themselves.",
        )
    return corpus


def _source_text_alone(settings: Settings) -> Path | None:
    """One file is that, unless it is a table of pairs. A pipe cannot be looked at twice, and counts as text."""
    if len(settings.corpora) != 1 or settings.corpora[0].target:
        return None
    files = settings.corpora[0]
    return None if files.columns or is_table(files.source, files.format, settings.encoding) else files.source


def _monolingual(lines: Iterable[str], path: Path, scratch: Path) -> ChunkedInput:
    remaining = filter(str.strip, lines)
    if not (opening := list(islice(remaining, _OPENING))):
        raise NmtxError(f"{path} is empty.", "give a file with one sentence a line.")
    if has_columns(opening):
        raise NmtxError(
            f"{path} has columns, where text in one language is needed.",
            "give one column alone; or, for pairs to go with a teacher, a file and not a pipe.",
        )
    return in_chunks(((line, line) for line in chain(opening, remaining)), Files(source=path), scratch / "monolingual")


def _taught(teacher: StoredModel, codes: Sequence[str], name: str) -> list[str]:
    """The text's languages, or the teacher's where those are not known."""
    _check_teacher(teacher, codes, name)
    both = zip(codes, teacher.description.languages.codes, strict=True)
    return [own if code == UNDETERMINED else code for code, own in both]


def _check_teacher(teacher: StoredModel, codes: Sequence[str], name: str) -> None:
    if not all(map(may_be_same, codes, teacher.description.languages.codes)):
        raise _wrong_direction(teacher, name)


def _check_source_text(teacher: StoredModel, given: ChunkedInput) -> None:
    """In one script, text in the teacher's target language shows by taking far fewer of the target's pieces."""
    codes, lines = teacher.description.languages.codes, [pair[0] for pair in given.sample]
    if not could_be(codes[0], lines):
        raise _wrong_direction(teacher, str(given.files))
    if all(map(is_latin, codes)):
        sides = teacher.vocabularies.source, teacher.vocabularies.target
        as_source, as_target = (sum(map(len, side.encode(lines[:_OPENING]))) for side in sides)
        if as_source > 1.4 * as_target:
            raise _wrong_direction(teacher, str(given.files))


def _wrong_direction(teacher: StoredModel, name: str) -> NmtxError:
    languages = teacher.description.languages
    return NmtxError(
        f"the teacher {teacher.name} translates {languages}, but the text of {name} is not in that direction.",
        f"give {languages.source.language} text first, in `--valid` too; or name another teacher.",
    )


def _check_is_target_language(text: ChunkedInput, raw: RawCorpus) -> None:
    words = words_of([pair[0] for pair in text.sample])
    sources, targets = (words_of(side) for side in zip(*raw.inputs[0].sample, strict=True))
    like_source, like_target = likeness(words, sources), likeness(words, targets)
    if like_target < like_source or like_target < 0.2 * likeness(targets, targets):
        seems = "the source language" if like_source > 2 * like_target else "another language"
        raise NmtxError(
            f"{text.files} seems to be in {seems}, and not in that of the targets.",
            "give `--mono` text in the language that the model is to write.",
        )
