"""A model's ONNX graphs, built once and kept in the user's cache folder."""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

from nmtx.decode.onnx.graphs import Graphs
from nmtx.errors import NmtxError
from nmtx.store.model_folder import StoredModel
from nmtx.system.files import remove_abandoned_files
from nmtx.system.tensors import read_tensors, write_tensors
from nmtx.text.shortlist import Shortlist

if TYPE_CHECKING:
    from nmtx.model.transformer import Transformer

CAP_BYTES = 2 << 30
# The code that shapes the graphs. Its text is part of the key, so there is no version to forget.
_BUILDERS = (
    "decode/onnx/export.py",
    "decode/onnx/calibrate.py",
    "decode/search.py",
    "decode/masks.py",
    "decode/constraints.py",
    "decode/torch_engine.py",
    "model/transformer.py",
    "store/marian.py",
    "families/marian.py",
)
_log = logging.getLogger("nmtx")


def cache_folder() -> Path:
    return Path(os.environ.get("NMTX_CACHE") or platformdirs.user_cache_dir("nmtx"))


def graphs_for(stored: StoredModel, loaded: "Transformer | None" = None) -> Graphs:
    """A cache that cannot be read or written only costs time."""
    key = _key(stored)
    if graphs := cached_graphs(key):
        return graphs
    if not loaded:
        _log.info(f"First use of {stored.name} here: building its fast int8 form, which is kept for next time.")
    model = loaded or stored.load()
    from nmtx.decode.onnx.export import export_graphs

    # A published model numbers both languages' pieces together, and needs few of the source's.
    target = stored.description.languages.target.language
    shortlist = stored.shortlist() or Shortlist.of_only(stored.vocabularies.target.writable_ids(target))
    graphs = export_graphs(model, stored.family.fixed_activation_scales, shortlist)
    path = _path(key)
    try:
        if _key(stored) == key:  # Training may have saved new weights meanwhile.
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            arrays = {"encoder": np.frombuffer(graphs.encoder, np.uint8), "step": np.frombuffer(graphs.step, np.uint8)}
            write_tensors(path, arrays | shortlist._asdict(), key=key)
            _trim(path)
            return graphs._replace(key=key)
    except OSError as error:
        _log.info(f"It cannot be kept in {path.parent}: {error.strerror}. $NMTX_CACHE names another folder.")
    return graphs


def cached_graphs(key: str) -> Graphs | None:
    with suppress(NmtxError, OSError, KeyError, TypeError):
        arrays, notes = read_tensors(_path(key), "")
        if notes["key"] == key:
            with suppress(OSError):
                _path(key).touch()
            return Graphs(arrays.pop("encoder").tobytes(), arrays.pop("step").tobytes(), Shortlist(**arrays), key)
    return None


def _path(key: str) -> Path:
    return cache_folder() / f"{key}.graphs"


def _key(stored: StoredModel) -> str:
    import onnxruntime

    code = b"".join((Path(__file__).parents[2] / name).read_bytes() for name in _BUILDERS)
    model = f"{stored.digest()} {stored.vocabularies.digest()}"
    facts = f"{model} {stored.family.fixed_activation_scales} {stored.description.languages} {onnxruntime.__version__}"
    return hashlib.sha256(code + facts.encode()).hexdigest()[:32]


def _trim(newest: Path) -> None:
    """Remove the least recently used graphs beyond the cap, and what killed processes left half written."""
    with suppress(OSError):  # Another process may be trimming too.
        remove_abandoned_files(newest.parent)
        size = 0
        for path in sorted(newest.parent.glob("*.graphs"), key=lambda path: -path.stat().st_mtime):
            size += path.stat().st_size
            if size > CAP_BYTES and path != newest:
                path.unlink()
