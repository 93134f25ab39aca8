"""Named arrays on disk, as safetensors with a checksum. Reading one never runs code."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from nmtx.errors import NmtxError
from nmtx.system.files import write_atomically

Arrays = dict[str, np.ndarray]


def write_tensors(path: Path, arrays: Arrays, **notes: str) -> None:
    write_atomically(path, safetensors.numpy.save(arrays, {**notes, "crc32": _checksum(arrays, notes)}))


def read_notes(path: Path, fix: str) -> dict[str, str]:
    """From the header alone, so the checksum is not tested."""
    with _opened(path, fix) as file:
        return dict(file.metadata() or {})


def read_tensors(path: Path, fix: str) -> tuple[Arrays, dict[str, str]]:
    with _opened(path, fix) as file:
        notes = dict(file.metadata() or {})
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    expected = notes.pop("crc32", None)  # A file that another tool wrote has none.
    if expected not in (None, _checksum(arrays, notes)):
        raise NmtxError(f"{path} is damaged: its checksum is wrong.", fix)
    return arrays, notes


@contextmanager
def _opened(path: Path, fix: str) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except (safetensors.SafetensorError, TypeError) as error:
        raise NmtxError(f"{path} is damaged: {error}.", fix) from None


def _checksum(arrays: Arrays, notes: Mapping[str, str]) -> str:
    checksum = zlib.crc32("".join(f"{key}={notes[key]}\n" for key in sorted(notes)).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(np.ascontiguousarray(arrays[name]).data, checksum)
    return f"{checksum:08x}"
