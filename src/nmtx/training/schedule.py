"""How far a run has come, and what follows from that: the learning rate, when to validate, when to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from nmtx.data.stream import Position
from nmtx.training.plan import Plan

_WARMUP, _DECAY = 0.05, 0.7  # Shares of the budget.
_BLEU_NOISE = 0.5
_PATIENCE = 4  # Validations.
_COOLDOWN = 0.2  # Of the steps so far.


class Quality(BaseModel):
    step: int
    loss: float
    bleu: float

    def beats(self, earlier: Sequence["Quality"]) -> bool:
        """BLEU on a few hundred lines is noisy, so later weights win if it is near the best, or on loss."""
        near_best = all(self.bleu >= each.bleu - _BLEU_NOISE for each in earlier)
        return near_best or all(self.loss <= each.loss for each in earlier)


class Progress(BaseModel):
    """All that a checkpoint holds beside its tensors."""

    step: int = 0
    tokens: int = 0
    position: Position = Position()
    seconds: float = 0.0  # Of the whole command, over all its runs.
    setup_seconds: float = 0.0  # Before the first step.
    validations: int = 0
    before: Quality | None = None  # Of the model that is being fine-tuned.
    best: Quality | None = None
    history: list[Quality] = []
    stalled_at: int | None = None  # The step at which validation stopped improving.


@dataclass(frozen=True)
class Schedule:
    plan: Plan
    epoch_tokens: float
    closing_seconds: float  # Kept back from a time budget, for the last validation and saving.

    def fraction(self, progress: Progress) -> float:
        """The used share of whichever budget will run out first."""
        budget, shares = self.plan.budget, [0.0]
        if budget.steps:
            shares.append(progress.step / budget.steps)
        if budget.epochs:
            shares.append(progress.tokens / (budget.epochs * self.epoch_tokens))
        if (seconds := budget.seconds) and progress.step:
            spent = progress.seconds - progress.setup_seconds
            available = seconds - self.closing_seconds - progress.setup_seconds - spent / progress.step / 2
            shares.append(spent / available if available > 0 else 1.0)
        return min(1.0, max(shares))

    def is_over(self, progress: Progress) -> bool:
        return self.fraction(progress) >= 1 or self._cooling(progress) <= 0

    def rate(self, progress: Progress) -> float:
        """The next step's learning rate, as a share of the peak."""
        step, warmup = progress.step + 1, self.plan.recipe.warmup_steps
        if self.plan.recipe.optimizer == "adam":
            return min(step / warmup, math.sqrt(warmup / step)) * self._cooling(progress)  # Equation 3 of the paper.
        fraction = self.fraction(progress)
        rising = max(step / warmup, fraction / _WARMUP)
        return min(1.0, rising, (1 - fraction) / _DECAY) * self._cooling(progress)

    def validation_is_due(self, progress: Progress) -> bool:
        return self.fraction(progress) * self.plan.validations >= progress.validations + 1

    def record(self, progress: Progress, quality: Quality) -> None:
        progress.validations = int(self.fraction(progress) * self.plan.validations)
        progress.history.append(quality)
        earlier, recent = progress.history[:-_PATIENCE], progress.history[-_PATIENCE:]
        if self.plan.stops_early and earlier and progress.stalled_at is None:
            lower = min(each.loss for each in recent) < 0.995 * min(each.loss for each in earlier) - 0.005
            higher = max(each.bleu for each in recent) > max(each.bleu for each in earlier)
            if not lower and not higher:
                progress.stalled_at = progress.step

    def _cooling(self, progress: Progress) -> float:
        """After a stall the rate falls quickly to zero, which still brings most of the gain of decay."""
        if progress.stalled_at is None:
            return 1.0
        return 1 - (progress.step - progress.stalled_at) / (_COOLDOWN * progress.stalled_at)
