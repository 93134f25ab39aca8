"""From parallel text to a prepared corpus, a chunk at a time and on all cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from itertools import compress
from pathlib import Path

import numpy as np

from nmtx import limits
from nmtx.data import clean, corpus
from nmtx.data.chunks import CHUNK_PAIRS, Chunk
from nmtx.data.clean import Cleaner, Fate, cleaned
from nmtx.data.raw_corpus import RawCorpus
from nmtx.data.report import write_report
from nmtx.data.settings import DataSettings, SubwordSettings
from nmtx.errors import NmtxError
from nmtx.formats.corpora import Pair
from nmtx.system.arrays import Bools, Ints, Ragged
from nmtx.system.files import write_atomically
from nmtx.system.folders import check_replaceable, install, locked_folder, scratch_folder
from nmtx.system.workers import in_order, workers
from nmtx.text.languages import UNDETERMINED, is_cjk
from nmtx.text.normalize import Languages
from nmtx.text.subwords import Subwords, fitting_size
from nmtx.text.vocabularies import Vocabularies

_SUBWORD_SAMPLE = 200_000  # Pairs.
_VALID_PAIRS = 3_000  # More would only slow validation down.


def prepare_folder(settings: DataSettings, folder: Path, overwrite: bool) -> list[str]:
    """`nmtx prep`. The folder changes only once the new corpus is complete."""
    with locked_folder(folder), scratch_folder(folder) as scratch:
        check_replaceable(folder, overwrite, corpus.LAYOUT)
        summary = prepare(RawCorpus.read(settings, scratch), scratch / "corpus")
        install(scratch / "corpus", folder)
    return summary


def prepare(raw: RawCorpus, folder: Path) -> list[str]:
    """Write the prepared corpus into the new `folder`, and return a summary for the user."""
    folder.mkdir()
    languages = raw.languages()
    with workers(sum(len(each.chunks) for each in raw.inputs)) as pool:
        job = _Preparation(raw, languages, pool)
        valid = job.split_validation()
        job.require_pairs(folder)
        vocabularies = raw.inherited.vocabularies if raw.inherited else job.learn_subwords(raw.settings.subwords)
        corpus.write_tokens(folder, job.encode(vocabularies))
    job.require_pairs(folder)
    vocabularies.write(folder)
    Chunk(folder / corpus.VALID).write(valid)
    summary = write_report(folder / corpus.REPORT, raw.inputs, job.per_input)
    manifest = corpus.Manifest(
        fingerprint=raw.fingerprint(),
        family=raw.family,
        languages=languages,
        source_vocabulary=len(vocabularies.source),
        target_vocabulary=len(vocabularies.target),
        long_source=int(np.quantile(job.facts["pieces"][job.kept(), 0], 0.999)),
        parts=list(job.parts()),
        valid_pairs=len(valid),
    )
    write_atomically(folder / corpus.MANIFEST, manifest.to_yaml())
    sizes = f"{len(vocabularies.source):,} source and {len(vocabularies.target):,} target pieces"
    if vocabularies.shared:
        sizes = f"{len(vocabularies.source):,} shared pieces"
    summary += [f"{raw.valid.files}: {note}" for note in raw.valid.notes] if raw.valid else []
    unknown = " (und is undetermined; `--langs` names it)" * (UNDETERMINED in languages.codes)
    return [*summary, f"Languages {languages}{unknown}; {sizes}; {len(valid):,} validation pairs"]


def validation_pairs(raw: RawCorpus) -> list[Pair]:
    """Those that `prepare` would choose."""
    with workers(sum(len(each.chunks) for each in raw.inputs)) as pool:
        return _Preparation(raw, raw.languages(), pool).split_validation()


class _Preparation:
    """Cleans on creation. The text stays on disk; `facts` has one row for each input line."""

    def __init__(self, raw: RawCorpus, languages: Languages, pool: Executor) -> None:
        self.raw, self.languages, self.pool = raw, languages, pool
        self.cleaner = Cleaner(raw.family, languages)
        self.chunks = [chunk for each in raw.inputs for chunk in each.chunks]
        self.facts = np.empty(sum(each.lines for each in raw.inputs), clean.FACTS)
        self.starts = [0]
        for rows in in_order(pool, self.cleaner.clean, zip(self.chunks)):
            self.starts.append(self.starts[-1] + len(rows))
            self.facts[self.starts[-2] : self.starts[-1]] = rows
        self.per_input = np.split(self.facts, np.cumsum([each.lines for each in raw.inputs])[:-1])
        for each, rows in zip(raw.inputs, self.per_input, strict=True):
            rows["fate"][each.odd_rows] = Fate.FIELDS
            clean.drop_absurd_ratios(rows)
        clean.drop_duplicates(self.facts)

    def kept(self) -> Ints:
        return np.flatnonzero(self.facts["fate"] == Fate.KEPT)

    def split_validation(self) -> list[Pair]:
        """The validation pairs, as typed. Training loses every pair that shares a sentence with them."""
        if given := self.raw.valid:
            facts = np.concatenate([self.cleaner.clean(chunk) for chunk in given.chunks])
            facts["fate"][given.odd_rows] = Fate.FIELDS
            clean.drop_validation_sentences(self.facts, facts)
            usable = np.flatnonzero(np.isin(facts["fate"], [Fate.KEPT, Fate.COPIED]))
            if not len(usable):
                raise NmtxError(f"{given.files}: no usable pair.", "give pairs of sentences, one a line.")
            starts = range(0, len(facts) + CHUNK_PAIRS, CHUNK_PAIRS)
            return _pick(given.chunks, starts, clean.lowest_hashes(facts, usable, _VALID_PAIRS))
        clean.hold_out(self.facts, among=self.raw.inputs[0].lines)
        rows = np.flatnonzero(self.facts["fate"] == Fate.HELD_OUT)
        clean.drop_validation_sentences(self.facts, self.facts[rows])
        return _pick(self.chunks, self.starts, clean.lowest_hashes(self.facts, rows, len(rows)))

    def require_pairs(self, folder: Path) -> None:
        fates = self.per_input[0]["fate"]
        if not len(self.kept()) or not (self.raw.valid or (fates == Fate.HELD_OUT).any()):
            summary = write_report(folder / corpus.REPORT, self.raw.inputs, self.per_input)
            raise NmtxError(
                "\n".join(["no pairs are left to train on.", *summary]),
                "give more pairs, one a line, that differ from each other and from validation.",
            )

    def learn_subwords(self, sizes: SubwordSettings) -> Vocabularies:
        kept = self.kept()
        rows = clean.lowest_hashes(self.facts, kept, _SUBWORD_SAMPLE)
        sample = _pick([cleaned(chunk) for chunk in self.chunks], self.starts, rows)
        sources, targets = (list(side) for side in zip(*sample, strict=True))
        if sizes.shared:
            shared = Subwords.learn(sources + targets, sizes.shared, spaced=True)
            return Vocabularies(shared, shared)
        sides = [
            (sources, sizes.source, self.languages.source),
            (targets, sizes.target, self.languages.target),
        ]
        jobs = [
            (texts, size or fitting_size(texts, len(kept)), not is_cjk(side.language)) for texts, size, side in sides
        ]
        return Vocabularies(*in_order(self.pool, Subwords.learn, jobs))

    def encode(self, vocabularies: Vocabularies) -> Iterator[tuple[Ragged, Ragged]]:
        per_chunk = np.split(self.facts, self.starts[1:-1])
        jobs = (
            (vocabularies, cleaned(chunk), facts["fate"] == Fate.KEPT)
            for chunk, facts in zip(self.chunks, per_chunk, strict=True)
        )
        for facts, (source, target) in zip(per_chunk, in_order(self.pool, _encode, jobs), strict=True):
            rows = np.flatnonzero(facts["fate"] == Fate.KEPT)
            facts["pieces"][rows] = np.stack([source.lengths, target.lengths], axis=1)
            fits = facts["pieces"][rows].max(axis=1) <= limits.SENTENCE_PIECES
            facts["fate"][rows[~fits]] = Fate.TOO_LONG
            yield source.take(np.flatnonzero(fits)), target.take(np.flatnonzero(fits))

    def parts(self) -> Iterator[corpus.Part]:
        for given, facts in zip(self.raw.inputs, self.per_input, strict=True):
            pieces = facts["pieces"][facts["fate"] == Fate.KEPT]
            source, target = pieces.sum(axis=0).tolist()
            yield corpus.Part(
                name=given.files.source.name,
                pairs=len(pieces),
                source_tokens=source,
                target_tokens=target,
                weight=given.weight,
            )


def _encode(vocabularies: Vocabularies, chunk: Chunk, keep: Bools) -> tuple[Ragged, Ragged]:
    pairs = list(compress(chunk.read(), keep.tolist()))
    sources, targets = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return Ragged.of(vocabularies.encode_source(sources)), Ragged.of(vocabularies.target.encode(targets))


def _pick(chunks: Sequence[Chunk], starts: Sequence[int], rows: Ints) -> list[Pair]:
    """The pairs at `rows`, in that order. Chunk i begins at row `starts[i]`."""
    owners = np.searchsorted(starts, rows, "right") - 1
    found: dict[int, Pair] = {}
    for owner in np.unique(owners).tolist():
        pairs = chunks[owner].read()
        found |= {row: pairs[row - starts[owner]] for row in rows[owners == owner].tolist()}
    return [found[row] for row in rows.tolist()]
