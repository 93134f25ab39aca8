import shutil

import numpy as np
import pytest
import torch
from conftest import EXAMPLES, example, random_network, settings_for
from hypothesis import given
from hypothesis import strategies as st

from nmtx import NmtxError, Translator
from nmtx.data import shortlisting
from nmtx.decode.constraints import Constraints
from nmtx.decode.onnx.engine import OnnxEngine
from nmtx.decode.onnx.export import export_graphs
from nmtx.decode.search import Search
from nmtx.store.export import export_model
from nmtx.store.model_folder import StoredModel, save_model
from nmtx.store.weights import in_8_bits
from nmtx.text.shortlist import Shortlist
from nmtx.text.tokens import END, FIRST_ORDINARY, PAD, START
from nmtx.training.run import train

COMMON = np.arange(FIRST_ORDINARY + 4, dtype=np.int32)
PARTNERS = np.random.default_rng(0).integers(len(COMMON), 200, (40, 5), dtype=np.int32) * (np.arange(40) > END)[:, None]
SHORTLIST = Shortlist(COMMON, PARTNERS)
SOURCES = st.lists(st.lists(st.integers(FIRST_ORDINARY, 39), min_size=2, max_size=9), min_size=1, max_size=5)


@given(SOURCES)
def test_a_sentence_gets_its_own_partners_once_each(rows):
    sources = np.array([row + [PAD] * (9 - len(row)) for row in rows])
    for row, found in zip(rows, SHORTLIST.rare_pieces(sources).tolist(), strict=True):
        expected = sorted(set(PARTNERS[row].flat), reverse=True)
        assert found == expected + [PAD] * (len(found) - len(expected))


@pytest.mark.parametrize("fixed_scales", [True, False])
def test_scores_are_the_networks_over_the_sentences_own_list(fixed_scales):
    network, dice = random_network(target_vocabulary=200, output_bias=True), np.random.default_rng(1)
    engine = OnnxEngine(export_graphs(network, fixed_scales, SHORTLIST), network.config, 1)
    rows = [dice.integers(FIRST_ORDINARY, 40, length).tolist() for length in dice.integers(2, 9, 12)]
    constraints = list(map(Constraints, rows, dice.integers(2, 12, 12).tolist()))
    for row, each, found in zip(rows, constraints, Search(3, 2.0).run(engine, rows, constraints), strict=True):
        listed, best = sorted({*COMMON.tolist(), *PARTNERS[row].flat}), found[0]
        logits = network(torch.tensor([row]), torch.tensor([[START, *best.tokens]]))[0, :, listed]
        scores = logits.log_softmax(-1)[range(len(logits)), list(map(listed.index, [*best.tokens, END]))]
        assert best.score == pytest.approx(scores.mean().item(), abs=0.06)
        assert Search(3, 2.0).run(engine, [row], [each])[0][0].tokens == best.tokens


@pytest.mark.parametrize("links", [shortlisting.LINKS, 5_000])
def test_training_stores_a_list_that_holds_the_translations(tmp_path, monkeypatch, links):
    monkeypatch.setattr(shortlisting, "_COMMON", 48)
    for module in ("lexicon", "shortlisting"):
        monkeypatch.setattr(f"nmtx.data.{module}.LINKS", links)
    monkeypatch.setattr(shortlisting, "_SHARE_OF_TIME", 1e9)
    train(settings_for(EXAMPLES / "train.zh", EXAMPLES / "train.en", budget={"steps": 1}), tmp_path / "run")
    export_model(StoredModel(tmp_path / "run"), tmp_path / "shared")
    stored = StoredModel(tmp_path / "shared")
    common, partners = stored.shortlist()
    sources = stored.vocabularies.source.encode(example("test.zh"))
    targets = stored.vocabularies.target.encode(example("test.en"))
    held = [token in common or token in partners[s] for s, t in zip(sources, targets, strict=True) for token in t]
    assert len(common) == 48 and np.mean(held) > 0.99

    files = EXAMPLES / "test.zh", EXAMPLES / "test.en"
    train(settings_for(*files, network={}, start_from=stored.folder, budget={"steps": 1}), tmp_path / "tuned")
    assert StoredModel(tmp_path / "tuned").shortlist() is None


def test_a_list_that_does_not_fit_is_refused(model, tmp_path):
    stored = StoredModel(model)
    save_model(tmp_path, stored.description, stored.vocabularies, stored.arrays(), SHORTLIST)
    with pytest.raises(NmtxError, match="damaged: its shortlist"):
        Translator(tmp_path)


def test_weights_in_8_bits_translate_alike(model, translator, tmp_path):
    stored, folder = StoredModel(model), shutil.copytree(model, tmp_path / "small")
    save_model(folder, stored.description, stored.vocabularies, in_8_bits(stored.arrays()))
    assert (folder / "model.safetensors").stat().st_size < 0.3 * (model / "model.safetensors").stat().st_size
    lines = example("test.zh")
    assert np.mean(np.array(Translator(folder).translate(lines)) == translator.translate(lines)) > 0.95
