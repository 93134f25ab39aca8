"""CUDA graphs. Launching a step's thousand small kernels from Python takes far longer than running them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Sequence[Tensor]
    output: Tensor


class Replayed:
    """Calls `work` once for each shape of input, and from then on replays the kernels that it launched."""

    def __init__(self, work: Callable[..., Tensor]) -> None:
        self._work = work
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()  # One graph runs at a time, so they can share memory.

    def __call__(self, *inputs: Tensor) -> Tensor:
        shapes = tuple(each.shape for each in inputs)
        if not (recording := self._recordings.get(shapes)):
            # Libraries set themselves up on a stream's first use, which cannot be recorded.
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = self._work(*inputs)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self._pool, self._stream):  # Waits for the GPU first, and runs nothing.
                output = self._work(*inputs)
            self._recordings[shapes] = _Recording(graph, inputs, output)
            return result
        for recorded, given in zip(recording.inputs, inputs, strict=True):
            recorded.copy_(given)
        recording.graph.replay()
        return recording.output.clone()
