"""nmtx: train and run a Transformer translator from two text files."""

from typing import TYPE_CHECKING

from nmtx.errors import NmtxError

if TYPE_CHECKING:
    from nmtx.translate.translator import Translation, Translator

__all__ = ["NmtxError", "Translation", "Translator"]


def __getattr__(name: str) -> type:
    # Imported on first use, so that `nmtx --help` and `nmtx score` do not pay for the engines.
    if name in __all__:
        from nmtx.translate import translator

        return getattr(translator, name)
    raise AttributeError(f"module 'nmtx' has no attribute {name!r}")
