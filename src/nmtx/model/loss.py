"""Label-smoothed cross-entropy (section 5.4), fused with the output layer."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmtx.text.tokens import PAD

# Logits held at once: within a CPU core's share of the cache, or enough to keep a GPU busy.
_CPU_LOGITS, _GPU_LOGITS = 1 << 20, 1 << 28
_LEAST_ROWS = {torch.bfloat16: 512}  # Each chunk rounds the summed gradient again.


def smoothed_cross_entropy(states: Tensor, output: nn.Linear, labels: Tensor, smoothing: float) -> Tensor:
    """The loss of the logits `output(states)`, summed over the labels that are not padding.

    states [B, T, D], labels [B, T]. The right piece gets probability 1 - smoothing, and the rest is
    spread evenly over all V pieces.
    """
    return _FusedLoss.apply(states.flatten(0, 1), output.weight, output.bias, labels.flatten(), smoothing)


class _FusedLoss(torch.autograd.Function):
    """Takes the gradient chunk by chunk with the loss, so the [N, V] logits never exist whole."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None, labels: Tensor, smoothing: float
    ) -> Tensor:
        real = (labels != PAD)[:, None]  # [N, 1]
        states = states * real
        rows = max(_LEAST_ROWS.get(weight.dtype, 64), (_CPU_LOGITS if states.is_cpu else _GPU_LOGITS) // len(weight))
        states_grad, weight_grad = torch.empty_like(states), torch.zeros_like(weight)
        bias_grad = weight.new_zeros(len(weight))
        surprise = torch.empty_like(real, dtype=torch.promote_types(weight.dtype, torch.float32))
        # A GPU's fast products need sizes that divide by 8. The extra pieces get no probability.
        pieces, extra = len(weight), -len(weight) % 8 if weight.is_cuda else 0
        wide = F.pad(weight, (0, 0, 0, extra)) if extra else weight
        wide_bias = None if bias is None else F.pad(bias, (0, extra))
        for start in range(0, len(states), rows):
            chunk = slice(start, start + rows)
            right = labels[chunk, None]
            logits = F.linear(states[chunk], wide, wide_bias)  # [rows, V]
            logits[:, pieces:] = -torch.inf
            errors = logits.softmax(dim=1)
            del logits  # Or it would still be held while the next chunk's are made.
            likelihood = errors.gather(1, right)
            surprise[chunk] = -likelihood.to(surprise).clamp_min(1e-30).log()
            errors.scatter_(1, right, likelihood - (1 - smoothing))
            states_grad[chunk] = errors @ wide
            weight_grad += (errors.T @ states[chunk])[:pieces]
            if bias is not None:
                bias_grad += (real[chunk].T.to(errors) @ errors)[0, :pieces]
        # The even part of the target needs only the mean logit, which is linear in the weights.
        mean_weight = weight.mean(0)
        states_grad -= smoothing * mean_weight
        weight_grad -= smoothing / len(weight) * states.sum(0, dtype=surprise.dtype)  # float16 would overflow.
        above_mean = (states * (weight[labels] - mean_weight)).sum(dtype=surprise.dtype)
        if bias is not None:
            bias_grad -= smoothing / len(weight) * real.sum()
            above_mean += ((bias[labels, None] - bias.mean()) * real).sum(dtype=surprise.dtype)
        ctx.save_for_backward(states_grad * real, weight_grad, None if bias is None else bias_grad)
        return (surprise * real).sum() + smoothing * above_mean

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if grad is None else grad * scale for grad in ctx.saved_tensors), None, None
