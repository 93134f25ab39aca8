"""A Marian (OPUS-MT) model in the transformers layout, read as one of ours. None of its code ever runs."""

import hashlib
import json
import pickle
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.families import MARIAN
from nmtx.model.config import ModelConfig
from nmtx.store.marian_vocabulary import NO_ROW, Side, renumber
from nmtx.store.model_folder import FIX, Description, StoredModel
from nmtx.system.tensors import Arrays
from nmtx.text import language_codes, languages
from nmtx.text.normalize import Language, Languages
from nmtx.text.vocabularies import SUBWORD_FILES, Vocabularies

CONFIG, SAFE_WEIGHTS, TORCH_WEIGHTS = "config.json", "model.safetensors", "pytorch_model.bin"
_VOCABULARY, _TARGET_VOCABULARY, _TOKENIZER = "vocab.json", "target_vocab.json", "tokenizer_config.json"
TOKENIZER_FILES = (*SUBWORD_FILES, _VOCABULARY)
OPTIONAL_FILES = (_TOKENIZER, _TARGET_VOCABULARY)

# What transformers assumes where config.json is silent.
_DEFAULTS = {
    "activation_function": "gelu",
    "scale_embedding": False,
    "share_encoder_decoder_embeddings": True,
    "decoder_start_token_id": 58100,
    "tie_word_embeddings": True,
}
_NEVER = -100.0  # The logit of a piece that Marian never writes. It takes no share of the softmax.
_LAYER = re.compile(r"model\.((?:en|de)coder)\.layers\.(\d+)\.(.+)\.(weight|bias)")
LAYER_PARTS = {
    "self_attn_layer_norm": "add_self.norm",
    "encoder_attn_layer_norm": "add_cross.norm",
    "final_layer_norm": "add_feed_forward.norm",
    "fc1": "feed_forward.inner",
    "fc2": "feed_forward.output",
} | {
    f"{theirs}.{letter}_proj": f"{ours}.{role}"
    for theirs, ours in [("self_attn", "self_attention"), ("encoder_attn", "cross_attention")]
    for letter, role in [("q", "query"), ("k", "key"), ("v", "value"), ("out", "output")]
}


class MarianModel(StoredModel):
    def digest(self) -> str:
        rows = b"".join(side.rows.tobytes() for side in self.sides)
        return hashlib.sha256(super().digest().encode() + rows).hexdigest()

    def _open(self) -> tuple[Path, Description, Vocabularies]:
        folder, config = self.folder, read_config(self.folder, self.name)
        if missing := missing_file(folder):
            raise NmtxError(f"{self.name} is not a whole Marian model: it has no {missing}.", FIX)
        tokenizer = _read_json(folder / _TOKENIZER) if (folder / _TOKENIZER).exists() else {}
        names = _VOCABULARY, _TARGET_VOCABULARY if tokenizer.get("separate_vocabs") else _VOCABULARY
        vocabularies = list(map(cache(_read_json), (folder / name for name in names)))
        source, target = self.sides = renumber(folder, vocabularies, config["decoder_start_token_id"])
        self._config = config
        description = Description(
            family=MARIAN,
            languages=Languages(
                source=_language(tokenizer.get("source_lang"), source, source.folds_width),
                target=_language(tokenizer.get("target_lang"), target, fold_width=False),
            ),
            network=_network(config, source, target, self.name),
            long_source=limits.SENTENCE_PIECES,
            length_ratio=1.5,
        )
        weights = folder / (SAFE_WEIGHTS if (folder / SAFE_WEIGHTS).exists() else TORCH_WEIGHTS)
        return weights, description, MARIAN.vocabularies(source.subwords, target.subwords)

    def shortlist(self) -> None:
        """A published model stores none."""

    def arrays(self) -> Arrays:
        theirs = _read_weights(self._weights)
        arrays = {
            f"{layer[1]}.{layer[2]}.{LAYER_PARTS.get(layer[3])}.{layer[4]}": array
            for name, array in theirs.items()
            if (layer := _LAYER.fullmatch(name))
        }

        def table(side: str) -> np.ndarray:
            """A tied matrix may be stored under any of its names."""
            names = [f"model.{side}.embed_tokens.weight"]
            if self._config["share_encoder_decoder_embeddings"]:
                names = ["model.shared.weight", "model.encoder.embed_tokens.weight", *names, "lm_head.weight"]
            return theirs[next((name for name in names if name in theirs), "lm_head.weight")]

        try:
            target = table("decoder")
            # When they are tied, transformers ignores a stored output layer, and in some real files it is stale.
            output = target if self._config["tie_word_embeddings"] else theirs.get("lm_head.weight", target)
            if not np.array_equal(output, target):
                raise not_marian(self.name, "its output layer is not its target embedding")
            bias = theirs.get("final_logits_bias", np.zeros(len(target), np.float32)).reshape(-1)
            arrays["output.bias"] = np.where(self.sides[1].writable, bias[self.sides[1].rows], np.float32(_NEVER))
            arrays["source_embedding.weight"] = _take(table("encoder"), self.sides[0].rows)
            if not self.description.network.shared_embeddings:
                arrays["target_embedding.weight"] = _take(target, self.sides[1].rows)
        except (KeyError, IndexError, ValueError):
            raise NmtxError(f"{self._weights} does not match the vocabulary beside it.", FIX) from None
        return arrays


def read_config(folder: Path, name: str) -> dict[str, Any]:
    config = _DEFAULTS | _read_json(folder / CONFIG)
    if config.get("model_type") != "marian":
        raise not_marian(name, f"its architecture is {str(config.get('model_type', 'not stated'))[:40]}")
    for size in ("ffn_dim", "attention_heads"):
        if config.get(f"encoder_{size}") != config.get(f"decoder_{size}"):
            raise not_marian(name, f"its encoder and decoder differ in {size}")
    return config


def missing_file(folder: Path) -> str | None:
    needed = [CONFIG, *TOKENIZER_FILES, TORCH_WEIGHTS if (folder / TORCH_WEIGHTS).exists() else SAFE_WEIGHTS]
    return next((name for name in needed if not (folder / name).is_file()), None)


def not_marian(name: str, reason: str) -> NmtxError:
    return NmtxError(
        f"{name} is not a Marian model that nmtx can run: {reason}.",
        "name an OPUS-MT model in the transformers layout, or a folder that `nmtx train` wrote.",
    )


def _network(config: dict[str, Any], source: Side, target: Side, name: str) -> ModelConfig:
    activation = config["activation_function"]
    values = {
        "source_vocabulary": len(source.rows),
        "target_vocabulary": len(target.rows),
        **{key: config.get(key) for key in ("d_model", "encoder_layers", "decoder_layers")},
        "d_ff": config.get("encoder_ffn_dim"),
        "heads": config.get("encoder_attention_heads"),
        "norm": "post",
        "bias": True,
        "shared_embeddings": config["share_encoder_decoder_embeddings"] and np.array_equal(source.rows, target.rows),
        "activation": "swish" if activation == "silu" else activation,
        "positions": "halves",
        "scaled_embeddings": config["scale_embedding"],
        "output_bias": True,
    }
    return ModelConfig.checked(values, f"{name} cannot be run", "name another model.")


def _language(code: object, side: Side, fold_width: bool) -> Language:
    """A multilingual model names a family or a list. Then the script of its pieces is all that we need."""
    language = language_codes.canonical(code) if isinstance(code, str) and "+" not in code else ""
    language = language if language_codes.is_known(language) else languages.from_script(side.own_pieces)
    return Language(language=language, fold_width=fold_width)


def _take(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    taken = table[rows]
    taken[rows == NO_ROW] = 0
    return taken


def _read_json(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError, FileNotFoundError):
        values = None
    if not isinstance(values, dict):
        raise NmtxError(f"{path} is missing or damaged.", FIX)
    return values


def _read_weights(path: Path) -> Arrays:
    import safetensors.torch
    import torch

    try:
        if path.name == SAFE_WEIGHTS:
            tensors = safetensors.torch.load_file(path)
        else:
            tensors = torch.load(path, map_location="cpu", weights_only=True)
        return {name: tensor.detach().float().numpy() for name, tensor in tensors.items()}
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, LookupError):
        raise NmtxError(f"{path} is damaged, or holds more than weights, which nmtx will not run.", FIX) from None
