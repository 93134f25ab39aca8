import numpy as np
import pytest
import torch
from conftest import random_network
from test_packing import random_pairs

from nmtx.data.batches import by_length
from nmtx.training.hardware import Hardware
from nmtx.training.plan import Recipe
from nmtx.training.step.stepper import Stepper

BATCHES = list(by_length(*random_pairs(60), 128, np.random.default_rng(0)))[:2]


def stepper_in(dtype, monkeypatch, cores=1):
    monkeypatch.setattr(Hardware, "precision", lambda *_: dtype)
    rates = {"learning_rate": 0.01, "adam_rate": 0.003, "weight_decay": 0.0, "warmup_steps": 1}
    noise = {"dropout": 0.1, "subword_dropout": 0.0, "label_smoothing": 0.1}
    recipe = Recipe(optimizer="muon", batch_tokens=256, micro_batches=2, **rates, **noise)
    network = random_network(rotary=True).train()
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.1
    return Stepper(network, recipe, Hardware(torch.device("cpu"), cores), seed=1)


def losses(stepper, steps):
    return [stepper.update(BATCHES, step, 1.0).item() for step in range(1, steps + 1)]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_training_in_16_bits_follows_float32(monkeypatch, dtype):
    exact = losses(stepper_in(torch.float32, monkeypatch), 8)
    assert losses(stepper_in(dtype, monkeypatch), 8) == pytest.approx(exact, rel=0.02)
    assert exact[-1] < 0.9 * exact[0]


def test_two_threads_give_the_same_bits_as_one(monkeypatch):
    alone, together = (stepper_in(torch.bfloat16, monkeypatch, cores) for cores in (1, 2))
    assert losses(alone, 4) == losses(together, 4)
    assert torch.equal(alone.optimizer.weights, together.optimizer.weights)


def test_an_overflow_lowers_the_loss_scale_and_spoils_no_weight(monkeypatch):
    stepper = stepper_in(torch.float16, monkeypatch)
    stepper._loss_scale.value.fill_(2.0**26)
    found = losses(stepper, 16)
    assert stepper._loss_scale.value < 2**22 and stepper.optimizer.weights.isfinite().all()
    assert found[-1] < 0.95 * found[0]


def test_weights_too_large_for_float16_go_on_in_float32(monkeypatch):
    stepper = stepper_in(torch.float16, monkeypatch)
    stepper._objective.model.encoder[0].feed_forward.inner.weight.data *= 1e6
    assert not np.isfinite(losses(stepper, 12)).any()
    stepper.widen_if_overflowing()
    assert np.isfinite(losses(stepper, 2)).all()
