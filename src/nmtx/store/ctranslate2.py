"""A model as a CTranslate2 folder, in float32. CTranslate2 quantises it when it loads."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from nmtx.errors import NmtxError
from nmtx.model.config import ROTARY_BASE, ModelConfig
from nmtx.model.transformer import EncoderLayer, Transformer
from nmtx.store.layouts import CTRANSLATE2
from nmtx.store.model_folder import StoredModel
from nmtx.system.folders import check_replaceable, install, locked_folder, scratch_folder


def export_model(stored: StoredModel, folder: Path, overwrite: bool = False) -> None:
    with locked_folder(folder), scratch_folder(folder) as scratch:
        check_replaceable(folder, overwrite, CTRANSLATE2)
        spec = _specification(stored.load())
        spec.register_source_vocabulary(stored.vocabularies.source.pieces)
        spec.register_target_vocabulary(stored.vocabularies.target.pieces)
        spec.validate()
        spec.optimize()
        spec.save(str(scratch))
        stored.vocabularies.write(scratch)
        notes = "".join(f"- {line}\n" for line in left_behind(stored))
        (scratch / CTRANSLATE2.marker).write_text(
            f"nmtx does this to text, and CTranslate2 does not:\n{notes}", "utf-8"
        )
        stale = [name for name in CTRANSLATE2.files if not (scratch / name).exists()]
        install(scratch, folder)
        for name in stale:
            (folder / name).unlink(missing_ok=True)


def left_behind(stored: StoredModel) -> Iterator[str]:
    yield stored.family.describe_preprocessing(stored.description.languages.source)
    yield "splitting lines into sentences, and long sentences into clauses"
    yield "protecting numbers, addresses, tags and emoji, and glossaries"
    yield "copying lines with no words, and stopping loops and empty translations"


def _specification(model: Transformer) -> Any:
    try:
        from ctranslate2.specs import Activation, TransformerDecoderSpec, TransformerEncoderSpec, TransformerSpec
    except ImportError:
        raise NmtxError("CTranslate2 is not installed.", "run `pip install ctranslate2`.") from None
    config = model.config
    pre_norm = config.norm == "pre"
    options = {"pre_norm": pre_norm, "activation": Activation[config.activation.upper()]}
    plain_layer, encoder = TransformerEncoderSpec(1, config.heads, **options).layer[0], list(model.encoder)
    if config.rotary:
        options |= {"rotary_dim": 0, "rotary_interleave": True, "rotary_base": ROTARY_BASE}  # 0 is the whole head.
    spec = TransformerSpec(
        TransformerEncoderSpec(config.encoder_layers, config.heads, **options),
        TransformerDecoderSpec(config.decoder_layers, config.heads, **options),
    )
    if config.rotary:  # CTranslate2 adds the encoder's sinusoids only if its first layer is not rotary.
        spec.encoder.layer.insert(0, plain_layer)
        encoder.insert(0, _idle_layer(config))
    spec.config.layer_norm_epsilon = nn.LayerNorm(1).eps
    sides: list[tuple[Any, Any, Any, Any, Any]] = [
        (spec.encoder, spec.encoder.embeddings[0], model.source_embedding, encoder, model.encoder_norm),
        (spec.decoder, spec.decoder.embeddings, model.target_embedding, model.decoder, model.decoder_norm),
    ]
    for side, table, embedding, stack, norm in sides:
        table.weight = embedding.weight.detach().numpy()
        side.scale_embeddings = config.scaled_embeddings
        if embedding.position_encodings is not None:
            side.position_encodings.encodings = embedding.position_encodings.numpy()
        if pre_norm:
            _set_norm(side.layer_norm, norm)
        for layer_spec, layer in zip(side.layer, stack, strict=True):
            _set_layer(layer_spec, layer)
    _set_linear(spec.decoder.projection, model.output)
    return spec


def _idle_layer(config: ModelConfig) -> EncoderLayer:
    """One that changes nothing, since its sublayers add zero."""
    if config.norm != "pre":
        raise NmtxError(
            "CTranslate2 cannot run a post-norm network with rotary positions.",
            "train it with `norm: pre` or `rotary: false` under `network`.",
        )
    layer = EncoderLayer(config.model_copy(update={"d_ff": 16}), dropout=0.0)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _set_layer(spec: Any, layer: Any) -> None:
    attention = layer.self_attention
    _set_linear(spec.self_attention.linear[0], attention.query, attention.key, attention.value)
    _set_linear(spec.self_attention.linear[1], attention.output)
    _set_norm(spec.self_attention.layer_norm, layer.add_self.norm)
    if attention := getattr(layer, "cross_attention", None):
        _set_linear(spec.attention.linear[0], attention.query)
        _set_linear(spec.attention.linear[1], attention.key, attention.value)
        _set_linear(spec.attention.linear[2], attention.output)
        _set_norm(spec.attention.layer_norm, layer.add_cross.norm)
    _set_linear(spec.ffn.linear_0, layer.feed_forward.inner)
    _set_linear(spec.ffn.linear_1, layer.feed_forward.output)
    _set_norm(spec.ffn.layer_norm, layer.add_feed_forward.norm)


def _set_linear(spec: Any, *layers: nn.Linear) -> None:
    spec.weight = np.concatenate([layer.weight.detach().numpy() for layer in layers])
    if layers[0].bias is not None:
        spec.bias = np.concatenate([layer.bias.detach().numpy() for layer in layers])


def _set_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma = norm.weight.detach().numpy()
    spec.beta = np.zeros_like(spec.gamma) if norm.bias is None else norm.bias.detach().numpy()
