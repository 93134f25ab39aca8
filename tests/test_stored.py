"""Files that a released nmtx wrote. Never regenerate them: every later release must open them as they are."""

import shutil
from pathlib import Path

import pytest
from conftest import example

from nmtx import Translator
from nmtx.data.corpus import Corpus
from nmtx.train.settings import Settings
from nmtx.train.trainer import train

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
