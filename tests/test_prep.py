import itertools
import multiprocessing
import random
from contextlib import closing

import numpy as np
import pytest
from conftest import example, made_up_words, settings_for, write

from nmtx import NmtxError
from nmtx.data import chunks
from nmtx.data.augmentation import Augmentation
from nmtx.data.corpus import Corpus
from nmtx.data.lexicon import Lexicon
from nmtx.data.packing import packed
from nmtx.data.prepare import prepare_folder
from nmtx.data.stream import BatchStream, Pools, Position
from nmtx.data.subword_dropout import SubwordDropout
from nmtx.text.normalize import Normalizer
from nmtx.text.tokens import FIRST_ORDINARY, FIRST_PLACEHOLDER, PLACEHOLDERS, Kind

ZH, EN = example("train.zh")[:300], example("train.en")[:300]
NAMES = (f"corpus{n}" for n in itertools.count())


def prep(tmp_path, zh=ZH, en=EN, **values):
    files = (
        [write(tmp_path / "a.zh", zh), write(tmp_path / "a.en", en)]
        if en is not None
        else [write(tmp_path / "a.tsv", zh)]
    )
    folder = tmp_path / next(NAMES)
    summary = prepare_folder(settings_for(*files, **values), folder, overwrite=False)
    return Corpus(folder), "\n".join(summary)


def pairs(corpus):
    sides = [(corpus.source, corpus.vocabularies.source), (corpus.target, corpus.vocabularies.target)]
    return list(zip(*(v.decode([rows[n] for n in range(len(rows))]) for rows, v in sides), strict=True))


def content(corpus):
    return pairs(corpus), corpus.vocabularies


def stream(corpus, position=None):
    pools = Pools(corpus, Augmentation(Lexicon.learn(corpus), corpus.vocabularies), 200, 1)
    return BatchStream(pools, position or Position())


def test_unequal_files_are_refused_with_both_counts(tmp_path):
    with pytest.raises(NmtxError, match=r"has 300 lines, but .* has 299"):
        prep(tmp_path, ZH, EN[:-1])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.en", "a.zh"]


def test_an_empty_file_is_named(tmp_path):
    with pytest.raises(NmtxError, match=r"a\.en is empty"):
        prep(tmp_path, ZH, [])


@pytest.mark.parametrize(
    ("zh", "en"),
    [
        ([*ZH[:5], "没有翻译", *ZH[5:]], [*EN[:5], " ", *EN[5:]]),
        (ZH, [*EN, "", ""]),
        ([" ".join(line) if not any(map(str.isdigit, line)) else line for line in ZH], EN),
        ([f"{zh}\t{en}\tCC-BY 2.0" for zh, en in zip(ZH, EN, strict=True)], None),
    ],
    ids=["blank on one side", "trailing blank lines", "spaced Chinese", "TSV with credits"],
)
def test_the_same_corpus_as_from_clean_files(tmp_path, zh, en):
    assert content(prep(tmp_path, zh, en)[0]) == content(prep(tmp_path)[0])


def test_worker_processes_give_the_same_corpus(tmp_path, monkeypatch):
    expected = content(prep(tmp_path)[0])
    monkeypatch.setattr(chunks, "CHUNK_PAIRS", 70)
    assert content(prep(tmp_path)[0]) == expected


def test_tsv_quotes_are_text_and_an_extra_field_is_reported(tmp_path):
    rows = [f"{zh}\t{en}" for zh, en in zip(ZH, EN, strict=True)] + ['"好\t"Good', "一\t二\tthree"]
    corpus, summary = prep(tmp_path, rows, None)
    assert ('"好', '"Good') in pairs(corpus) + corpus.valid
    assert "dropped 1: more cells than the other rows, as at line 302" in summary
    assert str(corpus.manifest.languages) == "zh-und"


def test_each_drop_is_counted_with_its_line(tmp_path):
    extra = [(ZH[0], EN[0]), ("OK then", "OK then"), ("好。", "word " * 60), ("长" * 3000, "long " * 900), ("", "x")]
    corpus, summary = prep(tmp_path, ZH + [zh for zh, _ in extra], EN + [en for _, en in extra])
    for line, reason in enumerate(["duplicate", "source copied", "one side far longer", "over 2,000", "blank"], 301):
        (row,) = (row for row in summary.splitlines() if f"dropped 1: {reason}" in row)
        assert f"line {line}:" in row
        assert f"lines: {line}\n" in (corpus.folder / "report.txt").read_text(encoding="utf-8")
    assert corpus.manifest.pairs + len(corpus.valid) == 300


def test_validation_shares_no_sentence_with_training(tmp_path):
    corpus, _ = prep(tmp_path, ZH + ZH, EN + ["Well, " + line for line in EN])
    assert not {Normalizer(corpus.manifest.languages.source)(zh) for zh, _ in corpus.valid} & {
        zh for zh, _ in pairs(corpus)
    }
    valid = {"source": write(tmp_path / "v.zh", ZH[:7]), "target": write(tmp_path / "v.en", EN[:7])}
    corpus, summary = prep(tmp_path, valid=valid)
    assert "dropped 7: shares a sentence with validation" in summary
    assert corpus.manifest.pairs == 293


def test_only_spans_on_both_sides_are_masked_and_some_are_left(tmp_path):
    zh = [f"我有{n}本书。" for n in range(100, 400)]
    en = [f"I have {n if n < 300 else 'many'} books{'!' * (n - 299)}." for n in range(100, 400)]
    found = pairs(prep(tmp_path, zh, en)[0])
    masked = [pair for pair in found if set(pair[0]) & set(PLACEHOLDERS)]
    assert 140 < len(masked) < 190
    assert all(set(zh) & set(en) & set(PLACEHOLDERS) and "many" not in en for zh, en in masked)


def test_unrelated_sides_are_named_and_a_swapped_set_is_refused(tmp_path):
    dice, words = random.Random(0), made_up_words(100, seed=0)
    sizes = [dice.randint(4, 9) for _ in range(600)]
    one, other = ([" ".join(dice.choices(side, k=size)) for size in sizes] for side in (words[:50], words[50:]))
    files = write(tmp_path / "a.de", one), write(tmp_path / "a.en", other)
    assert "warning" not in "".join(prepare_folder(settings_for(*files), tmp_path / "right", False))
    shuffled = settings_for(files[0], write(tmp_path / "b.en", other[::-1]))
    assert "do not seem to be translations" in "".join(prepare_folder(shuffled, tmp_path / "shuffled", False))
    right, swapped = ({"source": source, "target": target} for source, target in (files, files[::-1]))
    for wrong in ({"valid": swapped}, {"corpora": [right, swapped]}):
        with pytest.raises(NmtxError, match="runs the other way"):
            prepare_folder(settings_for(*files, **wrong), tmp_path / "swapped", False)


@pytest.mark.parametrize("lost", [None, 150, 700])
def test_a_slip_in_alignment_is_located(tmp_path, lost):
    dice, words = random.Random(0), made_up_words(50, seed=0)
    source = [" ".join(dice.choices(words, k=dice.randint(3, 14))) for _ in range(1000)]
    target = [line[::-1] + " la" * dice.randint(0, 4) for line in source]
    _, summary = prep(tmp_path, source, target if lost is None else [*target[:lost], *target[lost + 1 :], "end"])
    if lost is None:
        assert "out of alignment" not in summary
    else:
        assert abs(int(summary.split("near line ")[1].split(";")[0]) - lost) <= 20


def test_an_epoch_follows_the_weights(tmp_path):
    corpora = [
        {"source": write(tmp_path / f"{n}.zh", ZH[rows]), "target": write(tmp_path / f"{n}.en", EN[rows]), "weight": w}
        for n, (rows, w) in enumerate([(slice(100), 3), (slice(50, 300), 0.5)])
    ]
    corpus, _ = prep(tmp_path, corpora=corpora)
    assert [part.pairs for part in corpus.manifest.parts] == [90, 200]
    batches, seen = stream(corpus), 0
    while (batch := batches.take(1)[0]) and batches.position.epoch == 0:
        seen += len(batch.source)
    assert seen == 3 * 90 + 100


def test_batches_start_again_from_any_position(tmp_path):
    corpus, _ = prep(tmp_path)
    batches = stream(corpus)
    for _ in range(20):
        again = stream(corpus, batches.position).take(1)[0]
        assert all(map(np.array_equal, again, batches.take(1)[0]))
    assert batches.position.epoch > 0


def test_augmentation_puts_every_kind_of_placeholder_on_both_sides(tmp_path):
    seen = set()
    for batch in stream(prep(tmp_path)[0]).take(150):
        for rows in zip(*batch.tables, strict=True):
            source, target = (sorted(row[(row >= FIRST_PLACEHOLDER) & (row < FIRST_ORDINARY)]) for row in rows)
            assert source == target
            seen.update(source)
    assert all(kind.ids[0] in seen for kind in Kind)


def test_prep_replaces_only_its_own_files_and_only_when_told(tmp_path):
    corpus, _ = prep(tmp_path)
    settings, notes = settings_for(tmp_path / "a.zh", tmp_path / "a.en"), write(corpus.folder / "notes.txt", ["mine"])
    with pytest.raises(NmtxError, match="--overwrite"):
        prepare_folder(settings, corpus.folder, overwrite=False)
    prepare_folder(settings, corpus.folder, overwrite=True)
    assert notes.read_text() == "mine\n"
    write(tmp_path / "report.txt", ["mine"])
    with pytest.raises(NmtxError, match="did not write it"):
        prepare_folder(settings, tmp_path, overwrite=True)


def test_a_cut_corpus_is_refused(tmp_path):
    folder = prep(tmp_path)[0].folder
    (folder / "target.tokens").write_bytes(b"1234")
    with pytest.raises(NmtxError, match=r"target\.tokens is missing or damaged"):
        Corpus(folder)


def test_the_script_overrules_a_misleading_name_and_refuses_wrong_languages(tmp_path):
    assert str(prep(tmp_path, EN, ZH)[0].manifest.languages) == "und-zh"
    with pytest.raises(NmtxError, match=r"given as en-zh, but .* is zh-en"):
        prep(tmp_path, languages="en-zh")


def test_subword_dropout_changes_the_pieces_but_not_the_text(tmp_path):
    corpus, _ = prep(tmp_path)
    rows, subwords = corpus.target.take(np.arange(50)), corpus.vocabularies.target
    split = SubwordDropout(subwords, 0.5)(rows, np.random.default_rng(0))
    assert len(split.values) > 1.2 * len(rows.values)
    assert subwords.decode([split[n] for n in range(50)]) == subwords.decode([rows[n] for n in range(50)])


def test_reading_by_stretches_keeps_the_order_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("nmtx.data.corpus._STRETCH_PAIRS", 7)
    corpus, rows = prep(tmp_path)[0], np.array([200, 3, 50, 3, 8])
    source, target = corpus.read(rows)
    assert [(source[n], target[n]) for n in range(5)] == [(corpus.source[row], corpus.target[row]) for row in rows]


@pytest.mark.parametrize("killed", [False, True])
def test_helpers_make_the_same_batches_even_if_they_are_killed(tmp_path, monkeypatch, killed):
    monkeypatch.setattr("nmtx.data.stream._TOKENS_WORTH_HELP", 0)
    pools = Pools(prep(tmp_path)[0], None, 200, 1, packed)
    with closing(BatchStream(pools, Position(batch=2), helped=True)) as helped:
        batches = helped.take(20)
        helpers = multiprocessing.active_children()
        for helper in helpers * killed:
            helper.kill()
        batches += helped.take(200)
    assert helpers and not multiprocessing.active_children()
    alone = BatchStream(pools, Position()).take(222)[2:]
    assert [each.target.tolist() for each in batches] == [each.target.tolist() for each in alone]


def test_the_text_outranks_a_name_that_looks_like_a_language(tmp_path):
    prepare_folder(settings_for(write(tmp_path / "my.src", ZH), write(tmp_path / "my.tgt", EN)), tmp_path / "c", False)
    assert str(Corpus(tmp_path / "c").manifest.languages) == "zh-und"


def test_a_number_is_masked_where_the_target_has_its_value_in_another_form(tmp_path):
    zh, en = zip(*((f"我有{n}00万本书。", f"I have {n} million books.") for n in range(2, 200)), strict=True)
    masked = [pair for pair in pairs(prep(tmp_path, zh, en)[0]) if set(pair[0]) & set(PLACEHOLDERS)]
    assert len(masked) > 140 and not any("万" in source or "million" in target for source, target in masked)
