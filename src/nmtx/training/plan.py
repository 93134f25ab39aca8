"""From a corpus, a budget and the hardware to a model size and a recipe. The user's own choices win."""

import math
from typing import Any, Literal, NamedTuple

from nmtx.data.corpus import Corpus, Manifest
from nmtx.model.config import ModelConfig
from nmtx.system.settings import Strict
from nmtx.training.reporting.reporter import duration
from nmtx.training.settings import Budget, Knot, Preset, Settings

_FIX = "change the `network` or `recipe` settings."


def _shape(d_model: int, d_ff: int, heads: int, encoder_layers: int, decoder_layers: int) -> dict[str, Any]:
    return locals()


_PAPER = {"norm": "post", "bias": True}
PRESETS: dict[Preset, dict[str, Any]] = {
    "tiny": _shape(128, 384, 4, 3, 2),
    "small": _shape(192, 576, 4, 4, 2),
    "base": _shape(512, 2048, 8, 6, 6) | _PAPER,
    "big": _shape(1024, 4096, 16, 6, 6) | _PAPER,
}
# The sizes that nmtx chooses from. A deep encoder and a shallow decoder translate fastest.
_LADDER = [
    _shape(96, 288, 3, 2, 2),
    PRESETS["tiny"],
    PRESETS["small"],
    _shape(256, 768, 4, 5, 2),
    _shape(384, 1536, 6, 6, 3),
    _shape(512, 2048, 8, 8, 3),
    _shape(768, 3072, 12, 10, 4),
    _shape(1024, 4096, 16, 12, 6),
]


class Power(NamedTuple):
    flops: float  # A second, in training, over all processes.
    processes: int = 1
    gpu_memory: int = 0  # Bytes on each card.

    def tokens_per_second(self, network: ModelConfig) -> float:
        """A weight costs a token two operations forward, and four backward."""
        return self.flops / (6 * network.multiplications)


class Recipe(Strict):
    optimizer: Literal["muon", "adam"]  # "adam" is the paper's, with its warm-up schedule.
    batch_tokens: int
    micro_batches: int
    learning_rate: float  # Muon's peak.
    adam_rate: float  # Adam's peak.
    weight_decay: float
    dropout: float
    subword_dropout: float
    label_smoothing: float
    warmup_steps: int
    spelling_features: bool = False  # Pieces that are spelt alike learn together.
    schedule: tuple[Knot, ...] | None = None  # In place of warm-up and decay, to repeat a timed run.


class Plan(Strict):
    network: ModelConfig
    recipe: Recipe
    budget: Budget
    stops_early: bool
    validations: int
    valid_pairs: int

    def validating_on(self, pairs: int) -> "Plan":
        """And less often, so that it takes no longer."""
        validations = max(2, self.validations * self.valid_pairs // pairs)
        return self.model_copy(update={"valid_pairs": pairs, "validations": validations})

    def describe(self, parameters: int, hardware: str) -> str:
        network, budget = self.network, self.budget
        limits = [duration(budget.seconds)] if budget.seconds else []
        limits += [
            f"{count:,g} {unit}" for count, unit in [(budget.epochs, "epochs"), (budget.steps, "steps")] if count
        ]
        return (
            f"Model: {network.encoder_layers}+{network.decoder_layers} layers, d_model {network.d_model}, "
            f"d_ff {network.d_ff}, {network.heads} heads, {parameters / 1e6:.1f}M parameters; "
            f"{self.recipe.batch_tokens:,} tokens a step, dropout {self.recipe.dropout:g}\n"
            f"Budget: {' or '.join(limits)}{', whichever ends first' * (len(limits) > 1)}, on {hardware}"
        )


def make_plan(
    settings: Settings,
    corpus: Corpus,
    power: Power,
    inherited: ModelConfig | None,
    most_multiplications: float = math.inf,
) -> Plan:
    """`inherited` is the network of a model that exists already. `most_multiplications` bounds a new one."""
    manifest, budget, fine_tuning = corpus.manifest, settings.budget, settings.start_from is not None
    stops_early = not (budget.epochs or budget.steps)
    if stops_early:
        budget = Budget(
            time=budget.time or f"{_default_minutes(manifest, power)}m",
            epochs=_useful_epochs(manifest, fine_tuning),
        )
    work = _Work(settings, manifest, budget, power)
    network = inherited or _choose_network(settings, corpus, work, most_multiplications)
    recipe = _choose_recipe(settings, network, work, fine_tuning)
    if not manifest.family.uses_augmentation:
        recipe = recipe.model_copy(update={"subword_dropout": 0.0})

    # Validating a pair costs about as much as training on two. It gets a thirtieth of the whole.
    affordable = work.tokens(network) / work.pair_tokens / 60
    valid_pairs = min(manifest.valid_pairs, max(50, round(affordable / 3)))
    validations = min(max(round(affordable / valid_pairs), 2), 40)
    if power.gpu_memory:  # There a validation and its checkpoint take about a second, however few the pairs.
        seconds = work.tokens(network) / power.tokens_per_second(network)
        validations = min(validations, max(8, round(seconds / 30)))
    return Plan(
        network=network,
        recipe=recipe,
        budget=budget,
        stops_early=stops_early,
        validations=validations,
        valid_pairs=valid_pairs,
    )


def nominal_seconds(settings: Settings, plan: Plan, manifest: Manifest, power: Power) -> float:
    """Of training, by the hardware's rated speed."""
    return _Work(settings, manifest, plan.budget, power).tokens(plan.network) / power.tokens_per_second(plan.network)


def closing_seconds(plan: Plan, manifest: Manifest, power: Power) -> float:
    """What the last validation, saving, building the int8 graphs and the final score will take."""
    validation = 2 * plan.valid_pairs * manifest.tokens / manifest.pairs / power.tokens_per_second(plan.network)
    whole_set = 0.3 * validation * manifest.valid_pairs / plan.valid_pairs  # On the int8 engine.
    return 1.2 + 1.5e-7 * plan.network.multiplications + validation + whole_set


class _Work(NamedTuple):
    settings: Settings
    manifest: Manifest
    budget: Budget
    power: Power

    @property
    def pair_tokens(self) -> float:
        return self.manifest.tokens / self.manifest.pairs

    def tokens(self, network: ModelConfig) -> float:
        """Target tokens that this network would get through."""
        bounds = [self.budget.epochs * self.manifest.epoch_tokens] if self.budget.epochs else []
        if self.budget.seconds:
            bounds.append(max(self.budget.seconds - 6, 1) * self.power.tokens_per_second(network))
        if self.budget.steps:
            bounds.append(self.budget.steps * (self.settings.recipe.batch_tokens or 2048))
        return min(bounds)


def _useful_epochs(manifest: Manifest, fine_tuning: bool) -> int:
    """Beyond this many passes a model only learns its corpus by heart."""
    epochs = min(max(40 * (250_000 / manifest.tokens) ** 0.2, 10), 150)
    return round(epochs / 4 if fine_tuning else epochs)


def _default_minutes(manifest: Manifest, power: Power) -> int:
    """25 minutes for a small corpus on a laptop; more for a large one, less on a GPU."""
    minutes = 25 * max(1.0, manifest.tokens / 500_000) ** 0.5 * min(1.0, 100e9 / power.flops) ** 0.25
    return round(min(max(minutes, 5), 12 * 60))


def _choose_network(settings: Settings, corpus: Corpus, work: _Work, most_multiplications: float) -> ModelConfig:
    manifest = corpus.manifest
    fixed: dict[str, Any] = {
        "source_vocabulary": manifest.source_vocabulary,
        "target_vocabulary": manifest.target_vocabulary,
        "shared_embeddings": corpus.vocabularies.shared,
    }
    if settings.network.preset:
        shape = PRESETS[settings.network.preset]
    else:
        shape = _LADDER[0]
        for larger in _LADDER[1:]:
            network = ModelConfig(**larger, **fixed)
            layers = network.multiplications - network.target_vocabulary * network.d_model
            enough_data = layers <= 1e6 or layers <= 6000 * manifest.tokens**0.5
            if (
                not enough_data
                or network.multiplications > most_multiplications
                or work.tokens(network) < 0.75 * layers * (layers / 2e6) ** 0.5
            ):
                break
            shape = larger
    chosen = settings.network.model_dump(exclude_none=True, exclude={"preset"})
    if width := chosen.get("d_model"):
        heads = next(heads for heads in range(max(2, round(width / 56)), 0, -1) if width % heads == 0)
        shape = shape | {"d_ff": width * shape["d_ff"] // shape["d_model"], "heads": min(heads, 64)}
    values = shape | fixed | chosen
    # CTranslate2 could not run a post-norm network with rotary positions.
    is_the_papers = settings.network.preset in ("base", "big") or values.get("norm") == "post"
    values.setdefault("rotary", not is_the_papers and values["d_model"] // values["heads"] % 2 == 0)
    return ModelConfig.checked(values, "the model", _FIX)


def _choose_recipe(settings: Settings, network: ModelConfig, work: _Work, fine_tuning: bool) -> Recipe:
    tokens, power = work.tokens(network), work.power
    epochs = tokens / work.manifest.epoch_tokens
    # Longer runs gain from larger batches, and a GPU needs them to be busy at all.
    batch = min(max(14 * tokens ** (1 / 3), 256), 65_536)
    if power.gpu_memory:
        batch = max(batch, min(8192 * power.processes, tokens / 4000))
    chosen = settings.recipe.model_dump(exclude_none=True)
    values: dict[str, Any] = {
        "optimizer": "muon",
        "batch_tokens": round(batch / 128) * 128,
        "learning_rate": 0.017 * (128 / network.d_model) ** 0.5,
        "adam_rate": 0.004 * (128 / network.d_model) ** 0.5,
        "weight_decay": 0.1 if epochs > 3 else 0.0,
        "dropout": round(min(max(0.07 * math.log2(epochs / 3), 0.0), 0.3), 2),
        "subword_dropout": round(min(max(0.05 * math.log2(epochs / 4), 0.0), 0.15), 2),
        "label_smoothing": 0.1,
        "warmup_steps": 1000,
        "spelling_features": not fine_tuning and network.norm == "pre",
    }
    if fine_tuning:
        # Adam moves the embeddings of words that the new corpus lacks as fast as any, and so forgets them.
        values |= {"learning_rate": values["learning_rate"] / 5, "adam_rate": values["adam_rate"] / 40}
        values |= {"weight_decay": 0.0, "dropout": max(values["dropout"], 0.1)}
    elif chosen.get("optimizer", "adam" if network.norm == "post" else "muon") == "adam":
        warmup = chosen.get("warmup_steps", 4000)
        values |= {
            "optimizer": "adam",
            "warmup_steps": warmup,
            "adam_rate": (network.d_model * warmup) ** -0.5,
        }
        values |= {
            "weight_decay": 0.0,
            "subword_dropout": 0.0,
            "dropout": 0.3 if settings.network.preset == "big" else 0.1,
        }
        values["batch_tokens"] = 25_000 if power.gpu_memory else values["batch_tokens"]
    values |= chosen
    values.setdefault("micro_batches", _micro_batches(values["batch_tokens"], network, power))
    return Recipe(**values)


def _micro_batches(batch_tokens: int, network: ModelConfig, power: Power) -> int:
    """Two at least, so that an update sees more than one sentence length. A GPU's packed batch has them all."""
    saved_bytes = 4 * (network.encoder_layers + 2 * network.decoder_layers) * (8 * network.d_model + network.d_ff)
    fitting = (power.gpu_memory or 8e9) / 2 / saved_bytes
    return power.processes * math.ceil(max(1 if power.gpu_memory else 2, batch_tokens / fitting) / power.processes)
