"""Training speed in float32 and in bfloat16, on a processor with AVX-512 BF16.

    python benchmarks/precision.py PREPARED_CORPUS

Each size has a batch such as nmtx would give it. The two take turns on new batches, and each keeps its best turn.
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import torch
from common import show

from nmtx.data.corpus import Corpus
from nmtx.data.stream import BatchStream, Pools, Position
from nmtx.model.transformer import Transformer
from nmtx.system.memory import keep_freed_memory
from nmtx.training.hardware import Hardware
from nmtx.training.plan import make_plan
from nmtx.training.settings import Settings
from nmtx.training.step.stepper import Stepper

SIZES = [({"preset": "tiny", "d_model": 96}, 640), ({"preset": "tiny"}, 1152), ({"preset": "small"}, 2560)]


def rate(stepper: Stepper, stream: BatchStream, seconds: float = 1.5) -> float:
    start, tokens = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        stepper.update(batches := stream.take(2), 1, 0.1)
        tokens += sum(batch.tokens for batch in batches)
    return tokens / (time.perf_counter() - start)


def main() -> None:
    corpus, hardware = Corpus(Path(sys.argv[1])), Hardware(torch.device("cpu"), cores=2)
    torch.set_num_threads(1)
    keep_freed_memory()
    for network, batch in SIZES:
        plan, runs = make_plan(Settings(network=network), corpus, hardware.power(), None), []
        for dtype in (torch.float32, torch.bfloat16):
            with patch.object(Hardware, "precision", return_value=dtype):
                stepper = Stepper(Transformer(plan.network, plan.recipe.dropout), plan.recipe, hardware, seed=1)
            runs.append((stepper, BatchStream(Pools(corpus, None, batch // 2, 1), Position())))
        wide, narrow = map(max, zip(*([rate(*run) for run in runs] for _ in range(3)), strict=True))
        show(
            d_model=plan.network.d_model, batch=batch, float32=round(wide), bfloat16=round(narrow), ratio=narrow / wide
        )


if __name__ == "__main__":
    main()
