"""Loss scaling (Micikevicius et al., 2018), since small gradients vanish in float16.

torch's GradScaler needs a torch optimiser, and makes the host wait for the device at each step.
"""

import torch
from torch import Tensor

_FIRST, _STEPS_TO_DOUBLE = 1024.0, 200


class LossScale:
    def __init__(self, device: torch.device) -> None:
        self.value = torch.tensor(_FIRST, device=device)  # Changed in place, so that a recorded step sees it.

    def undo(self, gradients: Tensor) -> None:
        """The scale creeps up, and halves on an overflow. The optimiser drops such a gradient."""
        gradients.div_(self.value)
        self.value.mul_(torch.where(gradients.sum().isfinite(), 2 ** (1 / _STEPS_TO_DOUBLE), 0.5)).clamp_(min=1e-3)

    def has_collapsed(self) -> bool:
        return self.value.item() < 1
