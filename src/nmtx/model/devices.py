"""Choosing where torch runs."""

import torch

from nmtx.errors import NmtxError


def choose_device(name: str, index: int = 0) -> torch.device:
    """`auto` is CUDA where there is a GPU, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and index >= torch.cuda.device_count():
        raise NmtxError(
            f"torch {torch.__version__} finds {torch.cuda.device_count()} CUDA GPUs, and needs {index + 1}.",
            "use `--device cpu`, or install a CUDA build of torch and its driver.",
        )
    if name == "mps" and not torch.backends.mps.is_available():
        raise NmtxError(f"torch {torch.__version__} finds no Apple GPU.", "use `--device cpu`.")
    if name == "cuda":
        # cuDNN's attention makes a plan for each new shape, and in decoding nearly every step has one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device(name, index) if name == "cuda" else torch.device(name)
