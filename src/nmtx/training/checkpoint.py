"""A run's whole state in one atomic file: tensors by name, and its progress as JSON."""

from collections.abc import Mapping
from pathlib import Path

import torch
from pydantic import ValidationError
from torch import Tensor

from nmtx.errors import NmtxError
from nmtx.system.tensors import read_tensors, write_tensors
from nmtx.training.schedule import Progress

_FORMAT = "1"
_FIX = "start again with `--overwrite`, or train on from the best weights with `--from` and a new `-o`."


def save(path: Path, state: Mapping[str, Tensor], progress: Progress) -> None:
    arrays = {name: tensor.cpu().numpy() for name, tensor in state.items()}
    write_tensors(path, arrays, format=_FORMAT, progress=progress.model_dump_json())


def restore(path: Path, state: Mapping[str, Tensor]) -> Progress:
    """Fill the tensors of `state` in place."""
    arrays, notes = read_tensors(path, _FIX)
    if notes.get("format", _FORMAT) != _FORMAT:
        raise NmtxError(f"{path} has format {notes['format']}; this nmtx reads {_FORMAT}.", "upgrade nmtx.")
    if {name: array.shape for name, array in arrays.items()} != {name: t.shape for name, t in state.items()}:
        raise NmtxError(f"{path} is damaged, or belongs to another run.", _FIX)
    for name, tensor in state.items():
        tensor.copy_(torch.from_numpy(arrays[name]))
    try:
        return Progress.model_validate_json(notes.get("progress", ""))
    except ValidationError:
        raise NmtxError(f"{path} is damaged: it has no record of progress.", _FIX) from None
