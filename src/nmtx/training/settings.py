"""What `train` can be told, on the command line or in a YAML file. Whatever is left out, it chooses."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from nmtx import limits
from nmtx.data.settings import DataSettings, SubwordSettings
from nmtx.errors import UsageError
from nmtx.formats.text_files import suffix_of
from nmtx.model.config import Count, InnerWidth, Norm, Width
from nmtx.store.lookup import name_of_model, rebased
from nmtx.system.settings import Strict, read_yaml

Preset = Literal["tiny", "small", "base", "big"]
PAPER_VOCABULARY = 37_000
_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def parse_duration(text: object) -> float:
    """`90s`, `10m`, `1.5h` or `1h30m` in seconds. A bare number could be any of them."""
    part = r"(\d+(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?) ?"
    if not re.fullmatch(f"(?:{part})+", str(text).lower()):
        raise ValueError(f"{str(text)[:20]!r} is not a time; write it with a unit, as in 90s, 10m or 2h")
    return sum(float(number) * _SECONDS[unit[0]] for number, unit in re.findall(part, str(text).lower()))


def checked_duration(text: object) -> str:
    if not 0 < (seconds := parse_duration(text)) <= 365 * _SECONDS["d"]:
        raise ValueError("should be more than zero and at most 365d")
    return f"{seconds:.10g}s"


Fraction = Annotated[float, Field(ge=0, lt=1)]
Rate = Annotated[float, Field(gt=0, le=10)]
Knot = tuple[
    Annotated[int, Field(ge=0)], Annotated[float, Field(ge=0, le=1)]
]  # A step, and its share of the peak rate.


class NetworkSettings(Strict):
    preset: Preset | None = None
    d_model: Width | None = None
    d_ff: InnerWidth | None = None
    heads: Count | None = None
    encoder_layers: Count | None = None
    decoder_layers: Count | None = None
    norm: Norm | None = None
    bias: bool | None = None
    rotary: bool | None = None


class Budget(Strict):
    """Training ends with the first of these that runs out."""

    time: Annotated[str, BeforeValidator(checked_duration)] | None = None
    epochs: Annotated[float, Field(gt=0, le=1e6)] | None = None
    steps: Annotated[int, Field(ge=1, le=10**10)] | None = None

    @property
    def seconds(self) -> float | None:
        return parse_duration(self.time) if self.time else None


class RecipeSettings(Strict):
    optimizer: Literal["muon", "adam"] | None = None
    batch_tokens: Annotated[int, Field(ge=16, le=limits.BATCH_TOKENS)] | None = None
    micro_batches: Annotated[int, Field(ge=1, le=4096)] | None = None
    learning_rate: Rate | None = None
    adam_rate: Rate | None = None
    weight_decay: Fraction | None = None
    dropout: Fraction | None = None
    subword_dropout: Fraction | None = None
    label_smoothing: Fraction | None = None
    warmup_steps: Annotated[int, Field(ge=1)] | None = None
    spelling_features: bool | None = None
    schedule: Annotated[tuple[Knot, ...], Field(min_length=1)] | None = None


class Settings(DataSettings):
    prepared: Path | None = None  # A folder from `nmtx prep`, in place of `corpora`.
    start_from: Annotated[str, BeforeValidator(name_of_model)] | None = None
    mono: Path | None = None  # Text in the target language, for back-translation.
    teacher: Annotated[str, BeforeValidator(name_of_model)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 1
    network: NetworkSettings = NetworkSettings()
    budget: Budget = Budget()
    recipe: RecipeSettings = RecipeSettings()

    @classmethod
    def of_options(
        cls,
        config: Any,
        source: Any,
        target: Any,
        valid: Any,
        table: Mapping[str, Any],
        has_pairs: bool = False,
        **options: Any,
    ) -> "Settings":
        """From the arguments of `train` or `prep`. `table` has those that say how the files are read."""
        given = {name: value for name, value in table.items() if value}
        if has_pairs and (source or target):
            raise UsageError("both files and `pairs` are given.", "give one or the other.")
        if source and Path(source).is_dir() and not target:
            options["prepared"] = source
        elif source:
            options["corpora"] = [{"source": source, "target": target, **given}]
        if given and "corpora" not in options:
            raise UsageError(f"--{min(given)} goes with files named on the command line.", "leave it out.")
        if valid and valid[0] == valid[1]:  # One table, laid out like the corpus if that is one of the same kind.
            is_alike = source and not target and suffix_of(Path(source)) == suffix_of(Path(valid[0]))
            options["valid"] = {"source": valid[0], **(given if is_alike else {})}
        elif valid:
            options["valid"] = {"source": valid[0], "target": valid[1], **(given if target else {})}
        settings = cls.gather(config and Path(config), options)
        if has_pairs:
            return settings.model_copy(update={"corpora": (), "prepared": None})
        if not settings.corpora and not settings.prepared:
            raise UsageError(
                "there is no corpus.", "give the source and target files, or a --config that lists `corpora`."
            )
        return settings

    @classmethod
    def gather(cls, file: Path | None, options: Mapping[str, Any]) -> "Settings":
        """The file's settings, with paths taken from its folder, under the command line's `options`."""
        values: dict[str, Any] = {}
        if file:
            fix = "correct it; examples/config.yaml shows every key."
            values = cls.checked(read_yaml(file, fix), str(file), fix).model_dump(exclude_unset=True)
            values = _rebase(values, file.parent)
        if options.get("budget"):  # A recorded schedule belongs to the budget beside it.
            values.get("recipe", {}).pop("schedule", None)
        if options.get("corpora") or options.get("prepared"):
            values |= {"corpora": [], "prepared": None}
        values |= {key: value for key, value in options.items() if value is not None and key != "preset"}
        if options.get("preset"):
            values["network"] = {**values.get("network", {}), "preset": options["preset"]}
        return cls.checked(values, "the options", "correct them; `--help` lists them.")

    def with_absolute_paths(self) -> "Settings":
        return self.model_validate(_rebase(self.model_dump(), Path.cwd()))

    def with_preset_subwords(self) -> "Settings":
        """The paper's models share one vocabulary between the languages."""
        if self.network.preset in ("base", "big") and self.subwords == SubwordSettings():
            return self.model_copy(update={"subwords": SubwordSettings(shared=PAPER_VOCABULARY)})
        return self


def _rebase(value: Any, folder: Path) -> Any:
    if isinstance(value, dict):
        named = {key: rebased(value[key], folder) for key in ("start_from", "teacher") if value.get(key)}
        return {key: _rebase(inner, folder) for key, inner in value.items()} | named
    if isinstance(value, tuple):
        return [_rebase(inner, folder) for inner in value]
    return folder / value.expanduser() if isinstance(value, Path) else value
