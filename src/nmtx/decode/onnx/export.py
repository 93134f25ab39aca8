"""The torch module as two int8 ONNX graphs: the encoder, and one step of the decoder.

The module's own `encode` and `decode` run on names instead of tensors, while each leaf (a linear layer,
a norm, attention) emits the ONNX Runtime operator for it, so the network is never written a second
time. `torch.onnx.export` cannot express attention over a cache in place, and is far slower.

Shapes: B sentences, S source positions, N hypotheses, K hypotheses for a sentence, H heads, L rare pieces.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from nmtx.decode.onnx.calibrate import Range, measure_ranges
from nmtx.decode.onnx.graphs import Graphs
from nmtx.model.transformer import Embedding, RotaryPositions, ScaledDotProductAttention, Transformer
from nmtx.system.arrays import Ints
from nmtx.text.shortlist import Shortlist
from nmtx.text.tokens import PAD

_MICROSOFT = "com.microsoft"
_FLOAT, _INT8, _INT32, _INT64 = TensorProto.FLOAT, TensorProto.INT8, TensorProto.INT32, TensorProto.INT64


def export_graphs(model: Transformer, fixed_scales: bool = True, shortlist: Shortlist | None = None) -> Graphs:
    """Fixed scales are quicker. Without them each position gets its own, which suits any model's outliers."""
    shortlist = shortlist or Shortlist.of_only(range(model.config.target_vocabulary))
    ranges = measure_ranges(model) if fixed_scales else {}
    return Graphs(_encoder(model, ranges, shortlist), _step(model, ranges, shortlist), shortlist)


def _encoder(model: Transformer, ranges: dict[nn.Module, Range], shortlist: Shortlist) -> bytes:
    graph = _Graph(model, ranges)
    source, mask = graph.input("source", _INT64, "B", "S"), graph.input("mask", _INT32, "B", "S")
    graph.input("positions", _INT64, "S")
    by_head = graph.constant(np.array([0, 0, model.config.heads, model.config.d_k]))
    for layer, pair in enumerate(graph.emitting_model().encode(source, mask)):
        for name, memory in zip(("keys", "values"), pair, strict=True):
            heads = graph.add("Transpose", graph.add("Reshape", memory, by_head), perm=[0, 2, 1, 3])
            graph.output(heads, f"memory_{name}{layer}")  # [B, H, S, d_k]
    if shortlist.partners.size:  # Each sentence's own part of the output layer.
        rare = graph.add("Unsqueeze", graph.input("rare", _INT64, "B", "L"), graph.constant(np.array([1])))
        weights, scales = _in_8_bits(model.output.weight)
        bias = torch.zeros_like(scales) if model.output.bias is None else model.output.bias.detach().clone()
        bias[PAD] = -torch.inf
        rows = graph.add("Gather", graph.constant(weights.T.contiguous()), "rare")
        graph.output(graph.add("Transpose", rows, perm=[0, 2, 1]), "memory_rare_weights", _INT8)  # [B, D, L]
        for name, table in [("scales", scales), ("bias", bias)]:
            graph.output(graph.add("Gather", graph.constant(table), rare), f"memory_rare_{name}")  # [B, 1, L]
    return graph.serialize()


def _step(model: Transformer, ranges: dict[nn.Module, Range], shortlist: Shortlist) -> bytes:
    graph, config = _Graph(model, ranges, is_step=True), model.config
    tokens, mask = graph.input("tokens", _INT64, "N", 1), graph.input("mask", _INT32, "B", "S")
    graph.input("positions", _INT32, 1)
    graph.input("spread", _INT64, "B", "K")  # The hypotheses of each sentence...
    graph.input("collect", _INT64, "N", 1)  # ...and each one's place in that table.
    memories, caches = [], []
    for layer in range(config.decoder_layers):
        names = [f"keys{layer}", f"values{layer}"]
        memories.append([graph.input(f"memory_{n}", _FLOAT, "B", config.heads, "S", config.d_k) for n in names])
        caches.append([graph.input(f"past_{n}", _FLOAT, "N", config.heads, "T", config.d_k) for n in names])

    states = graph.emitting_model().decode(tokens, memories, mask, caches=caches)
    logits = graph.linear(model.output, states, shortlist.common)
    if shortlist.partners.size:
        logits = graph.add("Concat", logits, graph.rare_logits(states), axis=2)
    graph.output(graph.add("LogSoftmax", logits), "scores")
    return graph.serialize()


def _in_8_bits(weight: Tensor) -> tuple[Tensor, Tensor]:
    """[outputs, inputs] -> whole numbers as [inputs, outputs], and a scale for each output."""
    weight = weight.detach().T
    # AVX2 adds the products of neighbouring inputs in 16 bits, so each pair of weights must fit in 8.
    pairs = weight[:-1:2] + weight[1::2]
    scales = torch.cat([weight, pairs]).abs().amax(dim=0).clamp_min(1e-12) / 127
    return (weight / scales).round().char(), scales


class _Value(str):
    """A tensor's name in a graph. Adding two adds a node, as the model's residual connections do."""

    graph: "_Graph"

    def __add__(self, other: str) -> str:
        return self.graph.add("Add", self, other)


class _Emitter(nn.Module):
    def __init__(self, emit: Callable[..., str]) -> None:
        super().__init__()
        self.forward = emit


class _Graph:
    """An ONNX graph under construction. Values are their names."""

    def __init__(self, model: Transformer, ranges: dict[nn.Module, Range], is_step: bool = False) -> None:
        self._model, self._ranges, self._is_step, self._rotation_is_fused = model, ranges, is_step, False
        self._proto = helper.make_graph([], "nmtx", [], [])
        self._quantized: dict[tuple[str, Range | None], tuple[list[str], str | None]] = {}

    def input(self, name: str, element: int, *shape: int | str) -> str:
        self._proto.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def output(self, value: str, name: str, element: int = _FLOAT) -> None:
        (node,) = (node for node in self._proto.node if value in node.output)
        node.output[list(node.output).index(value)] = name
        self._proto.output.append(helper.make_tensor_value_info(name, element, None))

    def constant(self, value: Tensor | np.ndarray | np.generic | None) -> str:
        if value is None:
            return ""  # How ONNX leaves out an optional input.
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        self._proto.initializer.append(numpy_helper.from_array(array, f"c{len(self._proto.initializer)}"))
        return self._proto.initializer[-1].name

    def add(self, kind: str, *inputs: str, also: Sequence[str] = (), **attributes: Any) -> str:
        name = _Value(f"{kind}{len(self._proto.node)}")
        name.graph = self
        self._proto.node.append(helper.make_node(kind, inputs, [name, *also], name, **attributes))
        return name

    def serialize(self) -> bytes:
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(self._proto, opset_imports=opsets, ir_version=10).SerializeToString()

    def emitting_model(self) -> Any:
        """A copy of the model that adds to this graph what it would compute."""
        leaves = [module for module in self._model.modules() if not any(module.children())]
        return copy.deepcopy(self._model, {id(leaf): _Emitter(partial(self._module, leaf)) for leaf in leaves})

    def _module(self, module: nn.Module, x: str, *rest: Any) -> str:
        match module:
            case nn.Dropout() | nn.Identity():
                return x
            case nn.ReLU():
                # Quantising to a fixed range from zero, as the next layer then does, clips just the same.
                return x if self._ranges else self.add("Relu", x)
            case nn.SiLU():
                return self.add("QuickGelu", x, alpha=1.0, domain=_MICROSOFT)  # x * sigmoid(alpha * x)
            case nn.GELU():
                return self.add("Gelu", x)
            case nn.LayerNorm():
                gain, bias = self.constant(module.weight), self.constant(module.bias)
                return self.add("LayerNormalization", x, gain, bias, epsilon=module.eps)
            case nn.Linear():
                return self.linear(module, x)
            case Embedding():
                # The tables are most of a small model, so half precision makes it start sooner.
                pieces = self.add("Gather", self.constant((module.weight * module.scale).half()), x)
                pieces = self.add("Cast", pieces, to=_FLOAT)
                if module.position_encodings is None:
                    return pieces
                return self.add(
                    "Add", pieces, self.add("Gather", self.constant(module.position_encodings), "positions")
                )
            case RotaryPositions():
                return self._rotate(x)
            case ScaledDotProductAttention():
                return self._attention(module.heads, x, *rest)
        raise NotImplementedError(f"no ONNX form for {module}")

    def linear(self, layer: nn.Linear, x: str, outputs: Ints | slice = slice(None)) -> str:
        (x, x_scale, x_zero), own_scales = self._input_of(layer, x)
        weights, scales = map(self.constant, _in_8_bits(layer.weight[outputs]))
        inputs = [x, weights, x_scale, scales, x_zero]
        bias = self.constant(None if layer.bias is None else layer.bias[outputs])
        if not own_scales:
            return self.add("MatMulIntegerToFloat", *inputs, "", bias, domain=_MICROSOFT)
        product = self.add("Mul", self.add("MatMulIntegerToFloat", *inputs, domain=_MICROSOFT), own_scales)
        return self.add("Add", product, bias) if bias else product

    def rare_logits(self, states: str) -> str:
        (x, x_scale, x_zero), own_scales = self._input_of(self._model.output, states)
        weights = self.input("memory_rare_weights", _INT8, "B", self._model.config.d_model, "L")
        scales, bias = (self.input(f"memory_rare_{name}", _FLOAT, "B", 1, "L") for name in ("scales", "bias"))
        inputs = [self._regroup(x, "spread"), weights, x_scale, scales, x_zero]
        product = self.add("MatMulIntegerToFloat", *inputs, domain=_MICROSOFT)
        if own_scales:
            product = self.add("Mul", product, self._regroup(own_scales, "spread"))
        return self._regroup(self.add("Add", product, bias), "collect")

    def _input_of(self, layer: nn.Linear, x: str) -> tuple[list[str], str | None]:
        if (key := (x, self._ranges.get(layer))) not in self._quantized:
            self._quantized[key] = self._quantize(*key)
        return self._quantized[key]

    def _quantize(self, x: str, fixed: Range | None) -> tuple[list[str], str | None]:
        """x in 8 bits with its scale and zero, and any further scale for each position.

        No scale may come from the whole batch, or a line would depend on its neighbours.
        """
        own_scales, scale, zero = None, 1 / 127, 128
        if fixed:
            low, high = fixed
            scale, zero = (high - low) / 255, round(-255 * low / (high - low))
        else:
            largest = self.add("ReduceMax", self.add("Abs", x), self.constant(np.array([-1])))
            own_scales = self.add("Max", largest, self.constant(np.float32(1e-12)))
            x = self.add("Div", x, own_scales)
        parameters = [self.constant(np.float32(scale)), self.constant(np.uint8(zero))]
        return [self.add("QuantizeLinear", x, *parameters), *parameters], own_scales

    def _rotate(self, x: str) -> str:
        config = self._model.config
        if self._is_step and config.d_k % 16 == 0:
            self._rotation_is_fused = True  # Attention over the cache does it, which saves an operator.
            return x
        options: dict[str, Any] = {"interleaved": 1, "num_heads": config.heads, "domain": _MICROSOFT}
        return self.add("RotaryEmbedding", x, self._first_position, *self._turns, **options)

    @cached_property
    def _first_position(self) -> str:
        return self.add("Cast", "positions", to=_INT64) if self._is_step else self.constant(np.zeros(1, np.int64))

    @cached_property
    def _turns(self) -> list[str]:
        """Cosines and sines for one head, each [positions, d_k / 2]."""
        turns = RotaryPositions(self._model.config).turns[:, : self._model.config.d_k // 2]
        return [self.constant(table.contiguous()) for table in turns.unbind(2)]

    @cached_property
    def _cache_lengths(self) -> list[str]:
        """Positions in the cache before this step, [N], and after it, [1]."""
        before = self.add("Expand", "positions", self.add("Shape", "tokens", end=1))
        return [before, self.add("Add", "positions", self.constant(np.int32(1)))]

    def _attention(self, heads: int, q: str, k: str, v: str, mask: str, cache: Sequence[str] | None) -> str:
        options: dict[str, Any] = {"num_heads": heads, "domain": _MICROSOFT}
        if cache:
            # The engine binds "present" to the same memory as "past", so the cache grows in place.
            present = [name.replace("past", "present") for name in cache]
            self._proto.output.extend(helper.make_tensor_value_info(name, _FLOAT, None) for name in present)
            if self._model.config.d_k % 8:  # The quicker operator below takes no other size.
                inputs, options["past_present_share_buffer"] = [q, k, v, "", "", *cache, "positions"], 1
                return self.add("DecoderMaskedMultiHeadAttention", *inputs, also=present, **options)
            inputs = [q, k, v, *cache, *self._cache_lengths]
            if self._rotation_is_fused:
                inputs, options = [*inputs, *self._turns], options | {"do_rotary": 1, "rotary_interleaved": 1}
            return self.add("GroupQueryAttention", *inputs, also=present, kv_num_heads=heads, **options)
        if not k.startswith("memory"):
            return self.add("MultiHeadAttention", q, k, v, "", mask, **options)
        # A sentence's hypotheses attend as one sequence, so that they share its keys and values.
        attended = self.add("MultiHeadAttention", self._regroup(q, "spread"), k, v, "", mask, **options)
        return self._regroup(attended, "collect")

    def _regroup(self, x: str, places: str) -> str:
        """Between [N, 1, width] and [B, K, width]."""
        return self.add("Gather", self.add("Flatten", x, axis=2), places)
