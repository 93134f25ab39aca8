import random
import re

import ctranslate2
import pytest
import torch
from conftest import EXAMPLES, SMALL, example, nmtx, settings_for

from nmtx import NmtxError, Translator
from nmtx.store.ctranslate2 import export_model
from nmtx.store.model_folder import StoredModel
from nmtx.text.tokens import END, START
from nmtx.training.run import train


@pytest.fixture
def paper_model(tmp_path):
    recipe = {"optimizer": "adam", "warmup_steps": 60, "adam_rate": 0.01}
    settings = settings_for(
        EXAMPLES / "train.zh",
        EXAMPLES / "train.en",
        network={**SMALL, "preset": "base"},
        recipe=recipe,
        budget={"steps": 200},
    )
    train(settings, tmp_path / "paper")
    return tmp_path / "paper"


@pytest.mark.parametrize("fixture", ["model", "paper_model"])
def test_ctranslate2_gives_our_greedy_output(request, tmp_path, fixture):
    stored = StoredModel(request.getfixturevalue(fixture))
    export_model(stored, tmp_path / "ct2")
    lines = [line for line in example("test.zh") if not re.search("[0-9两二三四五六七八九十]", line)]
    source, target = stored.vocabularies.source, stored.vocabularies.target
    normalize = stored.family.normalizer(stored.description.languages.source)
    rows = [[source.pieces[n] for n in ids] for ids in source.encode(list(map(normalize, lines)))]
    results = ctranslate2.Translator(str(tmp_path / "ct2"), compute_type="float32").translate_batch(rows, beam_size=1)
    theirs = target.decode([[target.pieces.index(piece) for piece in result.hypotheses[0]] for result in results])
    assert theirs == Translator(stored.folder, engine="torch").translate(lines, beam=1)


@pytest.mark.parametrize(("compute_type", "tolerance"), [("float32", 1e-3), ("int8", 0.5)])
def test_ctranslate2_gives_our_probabilities(model, tmp_path, compute_type, tolerance):
    """On pieces in random order, which a model that had lost its positions could not guess."""
    stored, dice = StoredModel(model), random.Random(0)
    export_model(stored, tmp_path)
    source, target = (dice.sample(range(290, 330), 9) for _ in range(2))
    scores = stored.load()(torch.tensor([source]), torch.tensor([[START, *target]]))[0].log_softmax(-1)
    rows = (
        [[stored.vocabularies.source.pieces[n] for n in source]],
        [[stored.vocabularies.target.pieces[n] for n in target]],
    )
    (theirs,) = ctranslate2.Translator(str(tmp_path), compute_type=compute_type).score_batch(*rows)
    assert stored.description.network.rotary
    assert theirs.log_probs == pytest.approx(scores[range(10), [*target, END]].tolist(), abs=tolerance)


def test_export_says_what_stays_behind_and_replaces_only_when_told(model, tmp_path):
    done = nmtx("export", model, "--format", "ctranslate2", "-o", tmp_path)
    assert "Traditional to Simplified" in done.stderr
    assert (tmp_path / "source.spm").read_bytes() == (model / "source.spm").read_bytes()
    assert "part of an exported model" in nmtx("translate", "-m", model, "-o", tmp_path / "model.bin").stderr
    with pytest.raises(NmtxError, match="--overwrite"):
        export_model(StoredModel(model), tmp_path)
    with pytest.raises(NmtxError, match="did not write it"):
        export_model(StoredModel(model), model, overwrite=True)


def test_an_export_to_share_holds_the_model_and_no_trace_of_its_run(model, translator, tmp_path):
    assert nmtx("export", model, "--format", "nmtx", cwd=tmp_path).returncode == 0
    folder = tmp_path / "model-nmtx"
    assert sorted(path.name for path in folder.iterdir()) == [
        "config.yaml",
        "model.safetensors",
        "source.spm",
        "target.spm",
    ]
    assert not any(str(EXAMPLES).encode() in path.read_bytes() for path in folder.iterdir())
    assert Translator(folder).translate(example("test.zh")) == translator.translate(example("test.zh"))
    assert "--overwrite" in nmtx("export", model, "--format", "nmtx", cwd=tmp_path).stderr
    assert "not an export" in nmtx("export", folder, "--format", "nmtx", "-o", model, "--overwrite").stderr
