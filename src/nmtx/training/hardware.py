"""The device that trains, and the other processes that train with this one under torchrun."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

from nmtx.model.config import ModelConfig
from nmtx.model.devices import choose_device
from nmtx.system.cpu import usable_cores
from nmtx.training.plan import Power
from nmtx.training.torchrun import torchrun_place

T = TypeVar("T")
_CORE_FLOPS = 50e9  # What a training step gets from one AVX2 core. Nominal, so that plans repeat.
_MULTIPROCESSOR_FLOPS = 0.5e12
_NARROW_FROM_WIDTH = 128


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    cores: int
    rank: int = 0
    processes: int = 1
    _control: Any = None  # A CPU group, so that agreeing on a decision never waits for a GPU.

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes files and messages."""
        return self.rank == 0

    def side_by_side(self, micro_batches: int) -> int:
        """Our matrices are small, so two micro-batches in two threads beat one spread over the cores.

        Threads add to the gradient in either order, which gives the same bits only for two.
        """
        return 2 if micro_batches == 2 and self.device.type == "cpu" and self.processes == 1 and self.cores > 1 else 1

    @property
    def packs(self) -> bool:
        """Whether batches hold several pairs in a row."""
        return self.device.type == "cuda"

    @property
    def bfloat16(self) -> bool:
        return self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    @property
    def _has_tensor_cores(self) -> bool:
        return self.device.type == "cuda" and torch.cuda.get_device_capability(self.device) >= (7, 0)

    def precision(self, network: ModelConfig) -> torch.dtype:
        """Of the products in a training step. The weights and the optimiser's state are always float32."""
        if self.device.type == "cpu":
            is_faster = network.d_model >= _NARROW_FROM_WIDTH and torch.cpu._is_avx512_bf16_supported()
            return torch.bfloat16 if is_faster else torch.float32
        if not self._has_tensor_cores:
            return torch.float32
        return torch.bfloat16 if self.bfloat16 else torch.float16

    def __str__(self) -> str:
        name = {"cpu": f"{self.cores} CPU core{'s' * (self.cores > 1)}", "mps": "the Apple GPU"}.get(self.device.type)
        name = name or torch.cuda.get_device_name(self.device)
        return name if self.processes == 1 else f"{self.processes} processes, each with {name}"

    def power(self) -> Power:
        if self.device.type == "cuda":
            card = torch.cuda.get_device_properties(self.device)
            flops = (
                card.multi_processor_count
                * _MULTIPROCESSOR_FLOPS
                * (1 if self.bfloat16 else 0.5 if self._has_tensor_cores else 0.15)
            )
            return Power(flops * self.processes, self.processes, card.total_memory)
        cores = 8 if self.device.type == "mps" else min(self.cores, 4) + min(max(self.cores - 4, 0), 12) / 2
        return Power(cores * _CORE_FLOPS * self.processes, self.processes)

    def share(self, value: T) -> T:
        """The leader's value."""
        box = [value]
        if self.processes > 1:
            distributed.broadcast_object_list(box, src=0, group=self._control)
        return box[0]

    def share_each(self, values: Iterator[T]) -> Iterator[T]:
        """The leader's values. If it fails to make the next, the others end quietly."""
        while True:
            value = None
            try:
                value = next(values, None)
            finally:
                value = self.share(value)
            if value is None:
                return
            yield value

    def copy_from_leader(self, tensor: torch.Tensor) -> None:
        if self.processes > 1:
            distributed.broadcast(tensor, src=0)

    def add_up(self, tensor: torch.Tensor) -> None:
        """Replace it with its sum over the processes."""
        if self.processes > 1:
            distributed.all_reduce(tensor)

    def largest(self, *values: float) -> list[float]:
        """Each value's maximum over the processes."""
        if self.processes == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX, group=self._control)
        return shared.tolist()


@contextmanager
def claim_hardware(device_name: str) -> Iterator[Hardware]:
    """Afterwards torch has its caller's threads and random state again."""
    threads = torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]), _joined(device_name) as hardware:
            yield hardware
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _joined(device_name: str) -> Iterator[Hardware]:
    """With the other processes, under torchrun."""
    place = torchrun_place()
    device = choose_device(device_name, place.local_rank)
    if place.processes == 1:
        yield Hardware(device, usable_cores())
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo")
    try:
        # The others wait on this group while the leader prepares the corpus, which can take hours.
        control = distributed.new_group(backend="gloo", timeout=timedelta(days=1))
        cores = max(1, usable_cores() // place.local_processes)
        yield Hardware(device, cores, place.rank, place.processes, control)
    finally:
        distributed.destroy_process_group()
