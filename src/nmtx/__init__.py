"""nmtx: train and run a Transformer translator from two text files."""

from importlib import import_module
from typing import TYPE_CHECKING

from nmtx.errors import NmtxError

if TYPE_CHECKING:
    from nmtx.metrics import Score, score
    from nmtx.training.api import TrainedModel, train
    from nmtx.translate.translator import Translation, Translator

__all__ = ["NmtxError", "Score", "TrainedModel", "Translation", "Translator", "score", "train"]

_MODULES = {
    **dict.fromkeys(["Score", "score"], "metrics"),
    **dict.fromkeys(["TrainedModel", "train"], "training.api"),
    **dict.fromkeys(["Translation", "Translator"], "translate.translator"),
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `nmtx --help` and `nmtx score` do not pay for the engines.
    if name in _MODULES:
        return getattr(import_module(f"nmtx.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'nmtx' has no attribute {name!r}")
