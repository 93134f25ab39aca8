"""Which engine runs a model, and when a large input moves to a GPU."""

import logging
import threading
from typing import Literal, get_args

from nmtx.decode.engine import Engine
from nmtx.errors import NmtxError
from nmtx.store.model_folder import StoredModel
from nmtx.system.cpu import usable_cores
from nmtx.system.gpu import Device, has_cuda_gpu

EngineName = Literal["auto", "torch", "onnx"]
# The weights that the input must pass through, on each core, to repay the seconds that starting torch and CUDA take.
_WORK_WORTH_A_GPU = 2e11
_CHARACTERS_WORTH_A_GPU = 1_000  # In one call. A line at a time is quicker on the CPU, however many come.
_log = logging.getLogger("nmtx")


def check_options(engine: EngineName, device: Device) -> None:
    for name, value, choices in [("engine", engine, EngineName), ("device", device, Device)]:
        if value not in get_args(choices):
            raise NmtxError(f"{value!r} is not a known {name}.", f"choose from {', '.join(get_args(choices))}.")
    if engine == "onnx" and device not in ("auto", "cpu"):
        raise NmtxError("the onnx engine runs only on the CPU.", "leave out the engine or the device.")


class EngineChoice:
    def __init__(self, model: StoredModel, engine: EngineName, device: Device) -> None:
        self._model, self._cores = model, usable_cores()
        self._engine: Engine | None
        self._engine = self._torch(device) if engine == "torch" or device in ("cuda", "mps") else self._onnx()
        self._may_move, self._work = engine == device == "auto", 0.0
        self._lock = threading.Lock()

    def engine_for(self, characters: int) -> Engine:
        """For the next stretch of input."""
        if not self._engine:
            raise NmtxError("this Translator is closed.", "make a new one.")
        self._work += characters / 2 * self._model.description.network.multiplications
        if self._may_move and self._work > _WORK_WORTH_A_GPU * self._cores and characters >= _CHARACTERS_WORTH_A_GPU:
            with self._lock:
                if self._may_move:
                    self._move_to_a_gpu()
                self._may_move = False
        return self._engine

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine and engine.threads:
            engine.threads.shutdown()

    def _move_to_a_gpu(self) -> None:
        if not has_cuda_gpu():
            return
        try:
            self._engine = self._torch("cuda")
        except (NmtxError, RuntimeError) as error:  # torch may be a CPU build, or the card may be full.
            _log.info(f"Staying on the CPU: {str(error).splitlines()[0]}")

    def _torch(self, device: Device) -> Engine:
        import torch

        from nmtx.decode.torch_engine import TorchEngine
        from nmtx.model.devices import choose_device

        torch.set_num_threads(min(torch.get_num_threads(), self._cores))
        return TorchEngine.on(choose_device(device), self._model.load())

    def _onnx(self) -> Engine:
        from nmtx.decode.onnx.cache import graphs_for
        from nmtx.decode.onnx.engine import OnnxEngine

        return OnnxEngine(graphs_for(self._model), self._model.description.network, self._cores)
