"""The range of values that each linear layer takes in, for int8 scales that are fixed ahead."""

import numpy as np
from torch import Tensor, nn

from nmtx.decode.constraints import Constraints
from nmtx.decode.search import Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.model.transformer import Transformer
from nmtx.text.tokens import FIRST_ORDINARY, FIRST_PLACEHOLDER

Range = tuple[float, float]
_SHAPES = [(48, 2), (32, 7), (8, 20)]  # Sentences, and pieces in each.
_BYTES = 256


def measure_ranges(model: Transformer) -> dict[nn.Module, Range]:
    """Translate made-up sentences, since a model folder holds no text, and watch the layers."""
    ranges: dict[nn.Module, Range] = {}

    def watch(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        low, high = ranges.get(layer, (0.0, 1e-6))
        ranges[layer] = min(low, inputs[0].min().item()), max(high, inputs[0].max().item())

    hooks = [layer.register_forward_pre_hook(watch) for layer in model.modules() if isinstance(layer, nn.Linear)]
    dice, pieces = np.random.default_rng(0), model.config.source_vocabulary
    # BPE numbers its pieces roughly by frequency, so low ids are drawn more often.
    odds = 1 / (np.abs(np.arange(pieces) - FIRST_ORDINARY - _BYTES) + 50.0)
    odds[:FIRST_PLACEHOLDER] = 0
    odds[FIRST_ORDINARY : min(FIRST_ORDINARY + _BYTES, pieces - 1)] /= 20
    for sentences, length in _SHAPES:
        sources = dice.choice(pieces, (sentences, length), p=odds / odds.sum()).tolist()
        Search(beam=1).run(TorchEngine(model), sources, [Constraints(source, length + 4) for source in sources])
    for hook in hooks:
        hook.remove()
    # Real text reaches further than noise, above all after a ReLU, and clipping hurts more than coarser steps.
    return {layer: (1.15 * low, 1.15 * high) if low else (0.0, 2 * high) for layer, (low, high) in ranges.items()}
