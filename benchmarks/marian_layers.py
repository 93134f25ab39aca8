"""Our layers' weights, in a model of transformers."""

from nmtx.model.transformer import Transformer
from nmtx.store.marian import LAYER_PARTS


def copy_layers(ours: Transformer, marian) -> None:
    """Into a `MarianMTModel` of the same shape."""
    for side in ("encoder", "decoder"):
        for layer, our_layer in zip(getattr(marian.model, side).layers, getattr(ours, side), strict=True):
            for name, module in layer.named_modules():
                if name in LAYER_PARTS:
                    module.load_state_dict(our_layer.get_submodule(LAYER_PARTS[name]).state_dict())
