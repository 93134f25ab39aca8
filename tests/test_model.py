import math

import pytest
import torch
from conftest import random_network
from torch import nn
from torch.nn import functional as F

from nmtx.model.config import ModelConfig
from nmtx.model.loss import smoothed_cross_entropy
from nmtx.model.transformer import (
    KeyValueCache,
    ScaledDotProductAttention,
    Transformer,
    attention,
    causal_mask,
    padding_mask,
    sinusoids,
    split_heads,
)
from nmtx.training.plan import PRESETS
from nmtx.training.step.objective import NarrowObjective, Objective

SOURCE = torch.tensor([[21, 22, 23, 24, 25], [26, 27, 28, 0, 0]])
TARGET = torch.tensor([[2, 30, 31, 32], [2, 33, 34, 35]])
FORMS = pytest.mark.parametrize("form", [{"norm": "pre"}, {"rotary": True}, {"norm": "post", "bias": True}])


@pytest.mark.parametrize(("preset", "count", "published"), [("base", 63_082_496, 65e6), ("big", 214_245_376, 213e6)])
def test_the_papers_models_have_its_parameter_counts(preset, count, published):
    config = ModelConfig(source_vocabulary=37_000, target_vocabulary=37_000, shared_embeddings=True, **PRESETS[preset])
    with torch.device("meta"):
        found = sum(parameter.numel() for parameter in Transformer(config).parameters())
    assert found == count == pytest.approx(published, rel=0.03)


def test_neighbouring_dimensions_share_a_frequency():
    angle = 7 / 10_000 ** (4 / 16)
    assert sinusoids(8, 16)[7, 4:6].tolist() == pytest.approx([math.sin(angle), math.cos(angle)])


@pytest.mark.parametrize("causal", [False, True])
def test_equation_1_equals_the_fused_kernel(causal):
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 2, 5, 32)
    mask = causal_mask(5) if causal else padding_mask(SOURCE)
    plain = attention(*(split_heads(x, 4) for x in (q, k, v)), mask)
    fused = ScaledDotProductAttention(4, causal)(q, k, v, None if causal else mask, None)
    torch.testing.assert_close(plain.output, split_heads(fused, 4))
    assert not plain.weights.masked_select(~mask).any()


def copy_layer(ours, theirs, attentions):
    for mine, other in attentions:
        projections = [mine.query, mine.key, mine.value]
        other.in_proj_weight.data = torch.cat([each.weight for each in projections])
        other.in_proj_bias.data = torch.cat([each.bias for each in projections])
        other.out_proj.load_state_dict(mine.output.state_dict())
    theirs.linear1.load_state_dict(ours.feed_forward.inner.state_dict())
    theirs.linear2.load_state_dict(ours.feed_forward.output.state_dict())
    for number, norm in enumerate((m for m in ours.modules() if isinstance(m, nn.LayerNorm)), start=1):
        getattr(theirs, f"norm{number}").load_state_dict(norm.state_dict())


def test_the_papers_form_equals_torchs_layers():
    ours = random_network(norm="post", bias=True)
    theirs = nn.Transformer(32, 2, 2, 2, 64, dropout=0.0, batch_first=True)
    theirs.encoder.norm = theirs.decoder.norm = None  # torch adds two final norms that the paper lacks.
    for mine, other in zip(ours.encoder, theirs.encoder.layers, strict=True):
        copy_layer(mine, other, [(mine.self_attention, other.self_attn)])
    for mine, other in zip(ours.decoder, theirs.decoder.layers, strict=True):
        copy_layer(mine, other, [(mine.self_attention, other.self_attn), (mine.cross_attention, other.multihead_attn)])
    expected = theirs(
        ours.source_embedding.weight[SOURCE] * 32**0.5 + sinusoids(5, 32),
        ours.target_embedding.weight[TARGET] * 32**0.5 + sinusoids(4, 32),
        tgt_mask=nn.Transformer.generate_square_subsequent_mask(4),
        src_key_padding_mask=SOURCE == 0,
        memory_key_padding_mask=SOURCE == 0,
    )
    torch.testing.assert_close(ours.states(SOURCE, TARGET), expected)


@FORMS
def test_no_position_sees_the_future(form):
    network, changed = random_network(**form), TARGET.clone()
    changed[:, 2] = 39
    before, after = network(SOURCE, TARGET), network(SOURCE, changed)
    assert torch.equal(before[:, :2], after[:, :2])
    assert not torch.allclose(before[:, 3], after[:, 3])


@FORMS
def test_no_position_sees_padding(form):
    network = random_network(**form)
    padded = network(F.pad(SOURCE, (0, 3)), F.pad(TARGET, (0, 2)))
    torch.testing.assert_close(padded[1:, :4], network(SOURCE[1:, :3], TARGET[1:]))


@FORMS
@torch.no_grad()
def test_cached_decoding_equals_a_full_pass(form):
    network, mask = random_network(**form), padding_mask(SOURCE)
    memories = network.encode(SOURCE, mask)
    buffers, steps = torch.zeros(len(network.decoder), 2, 2, 4, 32), []
    for position in torch.arange(4)[:, None]:
        caches = [KeyValueCache(layer[0], layer[1], position) for layer in buffers.unbind()]
        is_written = (torch.arange(4) <= position)[None, None, None]
        steps.append(network.decode(TARGET[:, position], memories, mask, position, is_written, caches))
    torch.testing.assert_close(torch.cat(steps, dim=1), network.states(SOURCE, TARGET))


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("bias", [False, True])
def test_the_fused_loss_and_its_gradients_equal_torchs(smoothing, bias):
    torch.manual_seed(0)
    states, output = torch.randn(20, 10, 8, requires_grad=True), torch.nn.Linear(8, 12_000, bias)
    for parameter in output.parameters():
        parameter.data.normal_()
    labels = torch.randint(1, 12_000, (20, 10))
    labels[::2, 7:] = 0
    logits = output(states).flatten(0, 1)
    expected = F.cross_entropy(logits, labels.flatten(), ignore_index=0, reduction="sum", label_smoothing=smoothing)
    found = smoothed_cross_entropy(states, output, labels, smoothing)
    torch.testing.assert_close(found, expected)
    gradients = [torch.autograd.grad(loss / 3, [states, *output.parameters()]) for loss in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@FORMS
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_gradient_holds_in_16_bits(form, dtype):
    objective = Objective(random_network(**form), 0.1)

    def gradient(loss):
        return torch.cat(
            [each.flatten() for each in torch.autograd.grad(loss(SOURCE, TARGET), [*objective.parameters()])]
        )

    rough, exact = gradient(NarrowObjective(objective, dtype)), gradient(objective)
    assert rough.dtype == torch.float32 and 0 < (rough - exact).norm() / exact.norm() < 0.1
