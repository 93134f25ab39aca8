"""CUDA graphs. Launching a step's thousand small kernels from Python takes far longer than running them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Sequence[Tensor]
    output: Tensor


@cache
def _recording_stream(device: torch.device) -> torch.cuda.Stream:
    """cuBLAS keeps a workspace for each stream and thread. Taken later, it could pin a far larger block of memory."""
    stream = torch.cuda.Stream(device)
    torch.cuda.empty_cache()
    with torch.cuda.stream(stream), torch.enable_grad():
        square = torch.ones(64, 64, device=device, requires_grad=True)
        torch.nn.functional.linear(square, square, square[0]).sum().backward()
    return stream


class GraphedFunction:
    """Records the kernels that `work` launches for each shape of input, and from then on replays them."""

    def __init__(self, work: Callable[..., Tensor], device: torch.device, spare_bytes: int = 0) -> None:
        """Recordings keep their memory. One that would leave less than `spare_bytes` runs out of memory instead."""
        self._work, self._device, self._spare_bytes = work, device, spare_bytes
        self._recordings: dict[tuple[torch.Size, ...], _Recording] = {}
        self._stream = _recording_stream(device)
        self._pool = torch.cuda.graph_pool_handle()  # One graph runs at a time, so they can share memory.

    def __call__(self, *inputs: Tensor) -> Tensor:
        with torch.cuda.device(self._device):  # The caller may have made another card the current one.
            return self._call(inputs)

    def _call(self, inputs: Sequence[Tensor]) -> Tensor:
        shapes = tuple(each.shape for each in inputs)
        if not (recording := self._recordings.get(shapes)):
            result = self._run(inputs)
            self._recordings[shapes] = self._record(inputs)
            return result
        for recorded, given in zip(recording.inputs, inputs, strict=True):
            recorded.copy_(given)
        recording.graph.replay()
        return recording.output.clone()

    def _run(self, inputs: Sequence[Tensor]) -> Tensor:
        """Libraries set themselves up on a stream's first use, which cannot be recorded."""
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(self._stream):
                return self._work(*inputs)
        finally:
            torch.cuda.synchronize()

    def _record(self, inputs: Sequence[Tensor]) -> _Recording:
        """This runs nothing."""
        torch.cuda.empty_cache()
        _spare = torch.empty(self._spare_bytes, dtype=torch.uint8, device="cuda")
        graph = torch.cuda.CUDAGraph()
        # By default, a call from any other thread, such as NCCL's watchdog, would spoil the recording.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            output = self._work(*inputs)
        return _Recording(graph, inputs, output)
