import itertools

import numpy as np
import pytest
import torch
from conftest import random_network
from hypothesis import given, settings
from hypothesis import strategies as st

from nmtx.decode.constraints import Constraints
from nmtx.decode.masks import Masks
from nmtx.decode.onnx.engine import OnnxEngine
from nmtx.decode.onnx.export import export_graphs
from nmtx.decode.search import Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.text.tokens import END, FIRST_ORDINARY, FIRST_PLACEHOLDER, START


def search(engine, rows, beam, longest):
    return Search(beam).run(engine, rows, [Constraints(row, longest) for row in rows])


@torch.no_grad()
def mean_log_probability(network, source, tokens):
    scores = network(torch.tensor([source]), torch.tensor([[START, *tokens]]))[0].log_softmax(-1)
    return scores[range(len(tokens) + 1), [*tokens, END]].mean().item()


@pytest.fixture(scope="module")
def engines():
    network = random_network()
    return {"torch": TorchEngine(network), "onnx": OnnxEngine(export_graphs(network), network.config, 1)}


def test_a_wide_beam_equals_exhaustive_search():
    network = random_network(target_vocabulary=FIRST_ORDINARY + 3)
    rows = [[31, 32, 31], [30, 30], [25, 24, 24, 26]]  # With repeats, so that the output may repeat too.
    every = [list(t) for n in (1, 2, 3) for t in itertools.product(range(FIRST_ORDINARY, FIRST_ORDINARY + 3), repeat=n)]
    for row, found in zip(rows, search(TorchEngine(network), rows, beam=len(every), longest=3), strict=True):
        expected = sorted(((mean_log_probability(network, row, tokens), tokens) for tokens in every), reverse=True)
        assert [each.tokens for each in found] == [tokens for _, tokens in expected]
        assert [each.score for each in found] == pytest.approx([score for score, _ in expected], abs=1e-5)


def test_a_beam_of_one_is_greedy():
    network = random_network()
    ((found,),) = search(TorchEngine(network), [[31, 31]], beam=1, longest=3)
    scores = network(torch.tensor([[31, 31]]), torch.tensor([[START, *found.tokens]]))[0, :-1]
    assert found.tokens == (scores[:, FIRST_ORDINARY:].argmax(dim=1) + FIRST_ORDINARY).tolist()


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"norm": "post", "bias": True},
        {"d_model": 20},
        {"rotary": True},
        {"rotary": True, "d_model": 20},
        {"rotary": True, "d_model": 64},
    ],
)
@pytest.mark.parametrize("beam", [1, 5])
def test_the_int8_engine_scores_its_hypotheses_as_the_network_does(form, beam):
    """A wrong slot or a stale memory row would show as a wrong score."""
    network, dice = random_network(**form), np.random.default_rng(0)
    rows = [dice.integers(FIRST_ORDINARY, 40, length).tolist() for length in dice.integers(1, 9, 12)]
    engine = OnnxEngine(export_graphs(network), network.config, 1)
    results = Search(beam, margin=2.0).run(
        engine, rows, list(map(Constraints, rows, dice.integers(2, 25, 12).tolist()))
    )
    for row, found in zip(rows, results, strict=True):
        assert found
        for each in found:
            mean = each.score / (len(each.tokens) + 1 if len(row) == 1 else 1)  # A lone word's score is the total.
            assert mean == pytest.approx(mean_log_probability(network, row, each.tokens), abs=0.06)


@settings(max_examples=30)
@given(
    st.lists(st.lists(st.integers(FIRST_PLACEHOLDER, 39), min_size=1, max_size=8, unique=True), min_size=1, max_size=4),
    st.sampled_from([1, 3]),
    st.sampled_from(["torch", "onnx"]),
)
def test_each_placeholder_arrives_once_even_from_an_untrained_model(engines, rows, beam, name):
    for row, found in zip(rows, search(engines[name], rows, beam, longest=12), strict=True):
        assert found
        for each in found:
            assert each.tokens
            assert sorted(t for t in each.tokens if t < FIRST_ORDINARY) == sorted(t for t in row if t < FIRST_ORDINARY)


def test_steps_at_a_fixed_shape_equal_ordinary_ones():
    """As a GPU records them. Its buffers outlive a batch, so several batches follow one another."""
    network, dice, shapes = random_network(rotary=True), np.random.default_rng(0), set()

    def record(step):
        return lambda *inputs: shapes.add(tuple(each.shape for each in inputs)) or step(*inputs)

    fixed, ordinary = TorchEngine(network, record=record), TorchEngine(network)
    for count in (2, 1, 9, 3, 1):
        rows = [dice.integers(FIRST_PLACEHOLDER, 40, length).tolist() for length in dice.integers(1, 9, count)]
        with torch.inference_mode(count == 2), torch.autocast("cpu", enabled=count == 3):  # As a caller's may be.
            results = search(fixed, rows, 4, 9)
        for found, expected in zip(results, search(ordinary, rows, 4, 9), strict=True):
            assert [each.tokens for each in found] == [each.tokens for each in expected]
            assert [each.score for each in found] == pytest.approx([each.score for each in expected], abs=1e-4)
    assert len(shapes) == 2


@pytest.mark.parametrize("name", ["torch", "onnx"])
def test_forbidden_tokens_are_forbidden_only_to_their_sentence(engines, name):
    ((free,),) = search(engines[name], [[31, 32]], beam=1, longest=6)
    both = [Constraints([31, 32], 6, forbidden=frozenset(free.tokens)), Constraints([31, 32], 6)]
    (limited,), (other,) = Search(1).run(engines[name], [[31, 32]] * 2, both)
    assert other.tokens == free.tokens and set(limited.tokens).isdisjoint(free.tokens)


@settings(max_examples=60)
@given(st.lists(st.sampled_from([30, 31, 32]), min_size=1, max_size=14), st.booleans())
def test_the_loop_mask_follows_its_definition(engines, history, repeats):
    def loops(tokens):
        runs = ((period, period + (period > 1) + (3 if repeats else 1)) for period in range(1, 13))
        return any(len(tokens) >= run + p and tokens[-run:] == tokens[-run - p : -p] for p, run in runs)

    scores, first = np.zeros((1, 40), np.float32), np.zeros(1, int)
    masks = Masks(engines["onnx"].arrays, np.arange(40)[None], [Constraints([33, 34], 50, repeats)])
    masks.apply(scores, first, np.array([[START, *history]]), first)
    assert [token for token in range(FIRST_ORDINARY, 40) if scores[0, token] < 0] == [
        token for token in (30, 31, 32) if loops([*history, token])
    ]


def test_loops_are_stopped(engines):
    """An untrained model with tied embeddings repeats its input token for ever."""
    ((found,),) = search(engines["torch"], [[31, 32]], beam=1, longest=60)
    text = "".join(map(chr, found.tokens))
    assert len(text) > 5
    assert not any(text[i : i + n] * 5 in text for n in (1, 2, 3) for i in range(len(text) - n))
