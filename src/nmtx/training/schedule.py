"""How far a run has come, and what follows from that: the learning rate, when to validate, when to stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from nmtx.data.stream import Position
from nmtx.training.plan import Plan

_WARMUP, _DECAY, _BETWEEN_KNOTS = 0.05, 0.7, 0.025  # Shares of the budget.
_BLEU_NOISE = 0.5
_PATIENCE = 4  # Validations.
_COOLDOWN = 0.2  # Of the steps so far.


class Quality(BaseModel):
    step: int
    loss: float
    bleu: float

    def may_replace(self, earlier: Sequence["Quality"]) -> bool:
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
    continued_at: int = 0  # The step at which an earlier, finished run ended.
    knots: list[tuple[int, float]] = []  # A timed run's learning rates so far, as steps and shares of the peak.
    before: Quality | None = None  # Of the model that is being fine-tuned or trained on.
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
        return self.fraction(progress) >= 1 or self._cooling(progress.step, progress) <= 0

    def rate(self, progress: Progress) -> float:
        """The next step's learning rate, as a share of the peak."""
        step, knots = progress.step + 1, self.plan.recipe.schedule
        if not knots and self.plan.budget.seconds:
            self._lay_a_knot(progress)
            knots = tuple(progress.knots)
        if knots:
            return float(np.interp(step, [knot[0] for knot in knots], [knot[1] for knot in knots]))
        return self._rate_at(step, self.fraction(progress), progress)

    def _lay_a_knot(self, progress: Progress) -> None:
        """A rate that followed the clock could not be repeated. So it goes in straight lines, each planned ahead."""
        if progress.knots and progress.knots[-1][0] > progress.step:
            return
        fraction, steps = self.fraction(progress), progress.step - progress.continued_at
        per_step = fraction / max(1, progress.step)
        ahead = max(1, min(steps // 2, int(_BETWEEN_KNOTS / max(per_step, 1e-9))))
        rate = self._rate_at(progress.step + ahead, fraction + per_step * (ahead - 1), progress)
        progress.knots.append((progress.step + ahead, round(max(rate, 0.0), 5)))

    def _rate_at(self, step: int, fraction: float, progress: Progress) -> float:
        warmup, cooling = self.plan.recipe.warmup_steps, self._cooling(step - 1, progress)
        if progress.continued_at:  # The optimiser has forgotten its moments, and the weights have settled.
            cooling *= min(1.0, (step - progress.continued_at) / max(10, _WARMUP * progress.continued_at))
        if self.plan.recipe.optimizer == "adam":
            return min(step / warmup, math.sqrt(warmup / step)) * cooling  # Equation 3 of the paper.
        rising = max(step / warmup, fraction / _WARMUP)
        return min(1.0, rising, (1 - fraction) / _DECAY) * cooling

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

    def _cooling(self, step: int, progress: Progress) -> float:
        """After a stall the rate falls quickly to zero, which still brings most of the gain of decay."""
        if progress.stalled_at is None:
            return 1.0
        return 1 - (step - progress.stalled_at) / (_COOLDOWN * progress.stalled_at)
