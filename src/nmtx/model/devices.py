"""Choosing where torch runs."""

import logging
import warnings

import torch

from nmtx.errors import NmtxError

_log = logging.getLogger("nmtx")


def choose_device(name: str, index: int = 0) -> torch.device:
    """`auto` is CUDA where there is a GPU that torch can use, else the CPU."""
    if name == "mps" and not torch.backends.mps.is_available():
        raise NmtxError(f"torch {torch.__version__} finds no Apple GPU.", "use `--device cpu`.")
    if name in ("cpu", "mps"):
        return torch.device(name)
    fix = "use `--device cpu`, or install a CUDA build of torch that suits the card and its driver."
    if name == "auto" and not torch.cuda.device_count():
        return torch.device("cpu")
    if index >= (count := torch.cuda.device_count()):
        raise NmtxError(f"torch {torch.__version__} finds {count} CUDA GPUs, and needs {index + 1}.", fix)
    device = torch.device("cuda", index)
    if failure := _failure_of_a_kernel(device):
        problem = f"torch {torch.__version__} cannot use the GPU: {failure}."
        if name == "cuda":
            raise NmtxError(problem, fix)
        _log.warning(f"warning: {problem} The CPU is used instead.")
        return torch.device("cpu")
    # cuDNN's attention makes a plan for each new shape, and in decoding nearly every step has one.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return device


def _failure_of_a_kernel(device: torch.device) -> str | None:
    """torch counts a card that its build has no kernels for, or whose driver is too old, like any other."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(8, device=device).sum().item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0].rstrip(".")
    return None
