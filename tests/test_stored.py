"""Files that a released nmtx wrote. Never regenerate them: every later release must open them as they are."""

import shutil
from pathlib import Path

import pytest
from conftest import EXAMPLES, example

from nmtx import Translator
from nmtx.data.corpus import Corpus
from nmtx.training.run import train
from nmtx.training.settings import Settings

STORED = Path(__file__).parent / "stored" / "format1"


@pytest.mark.parametrize("engine", ["torch", "onnx"])
def test_a_stored_model_translates_as_it_did(engine):
    expected = (STORED / "expected.en").read_text(encoding="utf-8").splitlines()
    assert Translator(STORED / "run", engine=engine).translate(example("test.zh")[: len(expected)]) == expected


def test_a_stored_corpus_opens_whole():
    corpus = Corpus(STORED / "corpus")
    targets = corpus.vocabularies.target.decode([corpus.target[n] for n in range(len(corpus.target))])
    assert len(targets) == corpus.manifest.pairs and targets[0] in example("train.en")


def test_a_stored_checkpoint_resumes(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    train(Settings.gather(folder / "config.yaml", {}), folder / "run")
    log = (folder / "run" / "log.jsonl").read_text(encoding="utf-8")
    assert '"resume"' in log and '"finish"' in log


def test_a_stored_run_from_text_resumes_on_the_corpus_that_it_kept(tmp_path, monkeypatch):
    """Format 1 kept it in `corpus`. Preparing it again today could give other subwords."""
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    fingerprint = Corpus(shutil.copytree(STORED / "corpus", folder / "corpus")).manifest.fingerprint
    monkeypatch.setattr("nmtx.data.raw_corpus.RawCorpus.fingerprint", lambda *_: fingerprint)
    monkeypatch.delattr("nmtx.training.startup.prepare")
    files = [{"source": EXAMPLES / "train.zh", "target": EXAMPLES / "train.en"}]
    train(Settings.gather(STORED / "config.yaml", {"corpora": files}), folder)
    assert '"finish"' in (folder / "log.jsonl").read_text(encoding="utf-8") and not (folder / "corpus").exists()
