"""Files that a released nmtx wrote. Never regenerate them: every later release must open them as they are."""

import shutil
from pathlib import Path

import pytest
from conftest import EXAMPLES, example

import nmtx
from nmtx import NmtxError, Translator
from nmtx.data.corpus import Corpus
from nmtx.training.run import train
from nmtx.training.settings import Settings

STORED = Path(__file__).parent / "stored"
FORMAT_1 = STORED / "format1"


@pytest.fixture(params=["format1", "format2"])
def stored(request):
    return STORED / request.param


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_stored_model_translates_as_it_did(stored, engine):
    expected = (stored / "expected.en").read_text(encoding="utf-8").splitlines()
    assert Translator(stored / "run", engine=engine).translate(example("test.zh")[: len(expected)]) == expected


def test_a_stored_corpus_opens_whole(stored):
    corpus = Corpus(stored / "corpus")
    targets = corpus.vocabularies.target.decode([corpus.target[n] for n in range(len(corpus.target))])
    assert len(targets) == corpus.manifest.pairs and targets[0] in example("train.en")


def test_a_stored_checkpoint_resumes(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "copy")
    train(Settings.gather(folder / "config.yaml", {}), folder / "run")
    log = (folder / "run" / "log.jsonl").read_text(encoding="utf-8")
    assert '"resume"' in log and '"finish"' in log


def test_a_stored_run_from_text_resumes_on_the_corpus_that_it_kept(tmp_path, monkeypatch):
    """Format 1 kept it in `corpus`. Preparing it again today could give other subwords."""
    folder = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    fingerprint = Corpus(shutil.copytree(FORMAT_1 / "corpus", folder / "corpus")).manifest.fingerprint
    monkeypatch.setattr("nmtx.data.raw_corpus.RawCorpus.fingerprint", lambda *_: fingerprint)
    monkeypatch.delattr("nmtx.training.startup.prepare")
    files = [{"source": EXAMPLES / "train.zh", "target": EXAMPLES / "train.en"}]
    with pytest.raises(NmtxError, match="different settings"):
        train(Settings.gather(FORMAT_1 / "config.yaml", {"corpora": files, "seed": 7}), folder)
    assert Corpus(folder / "corpus").manifest.fingerprint == fingerprint
    train(Settings.gather(FORMAT_1 / "config.yaml", {"corpora": files}), folder)
    assert '"finish"' in (folder / "log.jsonl").read_text(encoding="utf-8") and not (folder / "corpus").exists()


def test_a_stored_model_with_three_letter_codes_can_be_fine_tuned(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    config = (folder / "config.yaml").read_text(encoding="utf-8")
    (folder / "config.yaml").write_text(config.replace("language: en", "language: eng"), encoding="utf-8")
    files = EXAMPLES / "train.zh", EXAMPLES / "train.en"
    tuned = nmtx.train(*files, start_from=folder, langs="zh-eng", steps=1, output=tmp_path / "tuned", progress=False)
    assert "language: en" in config and tuned.steps == 1
