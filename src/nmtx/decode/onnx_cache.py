"""A model's ONNX graphs, built once and kept in the user's cache folder."""

import hashlib
import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

from nmtx.errors import NmtxError
from nmtx.files import PARTIAL
from nmtx.store import STARTER_FOLDER, StoredModel
from nmtx.tensors import read_tensors, write_tensors

if TYPE_CHECKING:
    from nmtx.model.transformer import Transformer

CAP_BYTES = 2 << 30
# The code that shapes the graphs. Its text is part of the key, so there is no version to forget.
_BUILDERS = ("decode/onnx_export.py", "decode/calibrate.py", "model/transformer.py")
_log = logging.getLogger("nmtx")


def cache_folder() -> Path:
    return Path(os.environ.get("NMTX_CACHE") or platformdirs.user_cache_dir("nmtx"))


def graphs_for(stored: StoredModel, loaded: "Transformer | None" = None) -> tuple[bytes, bytes]:
    """The encoder and the decoder step. A cache that cannot be read or written only costs time."""
    key = _key(stored)
    path = cache_folder() / f"{key}.graphs"
    with suppress(NmtxError, OSError, KeyError):
        arrays, notes = read_tensors(path, "")
        if notes["key"] == key:
            with suppress(OSError):
                path.touch()
            return arrays.pop("encoder").tobytes(), arrays.pop("step").tobytes()

    model = loaded or stored.load()
    if not loaded and stored.folder != STARTER_FOLDER:  # That one takes only a moment.
        _log.info(f"First use of {stored.name} here: building its fast int8 form, which is kept for next time.")
    from nmtx.decode.onnx_export import export_graphs

    # Fixed scales are measured with pieces drawn as our own vocabularies number them.
    encoder, step = export_graphs(model, fixed_scales=not stored.vocabularies.published)
    try:
        if _key(stored) == key:  # Training may have saved new weights meanwhile.
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            arrays = {"encoder": np.frombuffer(encoder, np.uint8), "step": np.frombuffer(step, np.uint8)}
            write_tensors(path, arrays, key=key)
            _trim(path)
    except OSError as error:
        _log.info(f"It cannot be kept in {path.parent}: {error.strerror}. $NMTX_CACHE names another folder.")
    return encoder, step


def _key(stored: StoredModel) -> str:
    import onnxruntime

    code = b"".join((Path(__file__).parent.parent / name).read_bytes() for name in _BUILDERS)
    return hashlib.sha256(code + f"{stored.digest()} {onnxruntime.__version__}".encode()).hexdigest()[:32]


def _trim(newest: Path) -> None:
    """Remove the least recently used graphs beyond the cap, and what killed processes left half written."""
    with suppress(OSError):  # Another process may be trimming too.
        for path in newest.parent.glob(f"{PARTIAL}*"):
            if path.stat().st_mtime < time.time() - 3600:
                path.unlink()
        size = 0
        for path in sorted(newest.parent.glob("*.graphs"), key=lambda path: -path.stat().st_mtime):
            size += path.stat().st_size
            if size > CAP_BYTES and path != newest:
                path.unlink()
