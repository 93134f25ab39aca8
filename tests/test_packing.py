"""The GPU's batches, tested on the CPU."""

import numpy as np
import pytest
import torch
from conftest import random_network
from hypothesis import given
from hypothesis import strategies as st

from nmtx.data.batches import Batch
from nmtx.data.packing import packed
from nmtx.system.arrays import Ragged
from nmtx.text.tokens import END, PAD, START
from nmtx.training.step.objective import Objective

SENTENCES = st.builds(lambda piece, length: [piece] * length, st.integers(END + 1, 99), st.integers(1, 300))


def sentences(pieces, positions):
    return [part.tolist() for part in np.split(pieces, np.flatnonzero(positions == 0)[1:]) if part[0] != PAD]


@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=60), st.integers(16, 4000))
def test_every_pair_arrives_once_and_whole_in_batches_of_one_shape(pairs, tokens):
    batches = list(packed(*map(Ragged.of, zip(*pairs, strict=True)), tokens, np.random.default_rng(0)))
    found = []
    for batch in batches:
        assert batch.tokens and (batch.target[:, 0] == START).all()
        for source, target, source_positions, target_positions in zip(*batch.tables, strict=True):
            found += zip(sentences(source, source_positions), sentences(target[1:], target_positions), strict=True)
    assert sorted(found) == sorted((source, [*target, END]) for source, target in pairs)
    assert sum(batch.tokens for batch in batches) == sum(len(target) + 1 for _, target in pairs)
    assert len({tuple(table.shape for table in batch.tables) for batch in batches}) == 1


def random_pairs(count):
    dice = np.random.default_rng(0)
    lengths = dice.integers(2, 20, count)
    return [Ragged.of([dice.integers(END + 1, 40, n + dice.integers(3)) for n in lengths]) for _ in range(2)]


def test_little_is_padding():
    batches = list(packed(*random_pairs(5000), 2048, np.random.default_rng(0)))
    assert sum(batch.tokens for batch in batches) > 0.85 * 2048 * len(batches)


@pytest.mark.parametrize("form", [{}, {"rotary": True}, {"norm": "post", "bias": True}])
def test_packed_pairs_give_the_loss_and_gradient_of_pairs_apart(form):
    source, target = random_pairs(50)
    objective = Objective(random_network(**form), 0.1)

    def learn(batches):
        loss = sum(objective(*map(torch.from_numpy, batch.tables)) for batch in batches) / 100
        return loss, torch.autograd.grad(loss, [*objective.parameters()])

    parts = [part for batch in packed(source, target, 512, np.random.default_rng(0)) for part in batch.split(2)]
    torch.testing.assert_close(learn(parts), learn([Batch.of(source, target)]), atol=1e-4, rtol=1e-4)
