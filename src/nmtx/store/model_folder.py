"""Opening and saving a model: configuration, weights and vocabularies. docs/formats.md describes the files."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from pydantic import Field

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.families import Family, FamilyByName, from_format_1
from nmtx.model.config import ModelConfig
from nmtx.store.layouts import CONFIG, WEIGHTS
from nmtx.store.weights import shortlist_in, weights_in, with_shortlist
from nmtx.system.files import write_atomically
from nmtx.system.folders import install, installed_path, scratch_folder
from nmtx.system.settings import Strict, read_versioned
from nmtx.system.tensors import Arrays, read_notes, read_tensors, write_tensors
from nmtx.text.normalize import Languages
from nmtx.text.shortlist import Shortlist
from nmtx.text.vocabularies import Vocabularies

if TYPE_CHECKING:
    from nmtx.model.transformer import Transformer

T = TypeVar("T")
FORMAT = 2
FIX = "copy or download the whole model folder again, or train the model again."


class Description(Strict):
    format: Literal[2] = 2
    family: FamilyByName
    languages: Languages
    network: ModelConfig
    long_source: Annotated[int, Field(ge=1)]  # In pieces. Few training sentences were longer.
    length_ratio: Annotated[float, Field(gt=0, le=limits.SENTENCE_PIECES)]  # Target pieces for one source piece.


class StoredModel:
    """A model folder, opened and checked without importing torch."""

    def __init__(self, folder: Path, name: str | None = None) -> None:
        self.folder, self.name = folder, name or str(folder)
        self._weights, self.description, self.vocabularies = self._open()

    @property
    def family(self) -> Family:
        return self.description.family

    def digest(self) -> str:
        """Of the weights and the network's configuration. An unfinished run records it, so it must never change."""
        with self._weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        network = self.description.network
        digest.update(network.model_dump_json(exclude=None if network.rotary else {"rotary"}).encode())
        return digest.hexdigest()

    def arrays(self) -> Arrays:
        """The weights, by their names in the network."""
        return self._read(weights_in)

    def shortlist(self) -> Shortlist | None:
        """The one that training learned, if any."""
        network = self.description.network
        return self._read(partial(shortlist_in, sources=network.source_vocabulary, targets=network.target_vocabulary))

    def load(self, dropout: float = 0.0) -> "Transformer":
        """The network, in float32 on the CPU, set for inference."""
        import torch

        from nmtx.model.transformer import Transformer

        arrays = self.arrays()
        mismatch = NmtxError(f"{self._weights} does not match the configuration beside it.", FIX)
        if sum(array.size for array in arrays.values()) < self.description.network.multiplications:
            raise mismatch  # Before a false configuration can make us allocate much.
        model = Transformer(self.description.network, dropout)
        parameters = dict(model.named_parameters())
        if {name: array.shape for name, array in arrays.items()} != {n: p.shape for n, p in parameters.items()}:
            raise mismatch
        for name, parameter in parameters.items():
            parameter.data = torch.from_numpy(arrays[name]).float()
            if not parameter.isfinite().all():
                raise NmtxError(f"{self._weights} is damaged: {name} is not finite.", FIX)
        return model.eval()

    def _read(self, pick: Callable[[Arrays], T]) -> T:
        try:
            return pick(read_tensors(self._weights, FIX)[0])
        except ValueError as error:
            raise NmtxError(f"{self._weights} is damaged: {error}.", FIX) from None

    def _open(self) -> tuple[Path, Description, Vocabularies]:
        folder = self.folder
        if not folder.is_dir():
            problem = "is a file, not a model folder" if folder.exists() else "does not exist"
            raise NmtxError(
                f"the model {folder} {problem}.",
                "name a folder from `nmtx train`, `starter`, `starter-en-zh`, "
                "or a hub model such as Helsinki-NLP/opus-mt-de-en.",
            )
        config, weights = installed_path(folder, CONFIG), installed_path(folder, WEIGHTS)
        for path in (config, weights):
            if not path.is_file():
                raise NmtxError(
                    f"{folder} is not a whole model: it has no {path.name}.",
                    "name the folder that `nmtx train` wrote; if training was cut short, run it again.",
                )
        values = from_format_1(read_versioned(config, FORMAT, FIX))
        description = Description.checked(values, f"{config} is damaged", FIX)
        sizes = description.network.source_vocabulary, description.network.target_vocabulary
        vocabularies = description.family.vocabularies.read(folder, sizes, FIX)
        recorded = read_notes(weights, FIX)  # Format 1 records neither.
        for key, value in _trained_with(description, vocabularies).items():
            if recorded.get(key, value) != value:
                changed = f"the network in {config}" if key == "network" else f"a .spm file in {folder}"
                problem = f"{changed} is not the one that {WEIGHTS} was trained with."
                raise NmtxError(problem, f"undo the change, {FIX}")
        return weights, description, vocabularies


def save_model(
    folder: Path,
    description: Description,
    vocabularies: Vocabularies,
    arrays: Arrays,
    shortlist: Shortlist | None = None,
) -> None:
    """A model that is already in the folder stays whole until the new one is. The caller has locked the folder."""
    with scratch_folder(folder) as staged:
        write_tensors(staged / WEIGHTS, with_shortlist(arrays, shortlist), **_trained_with(description, vocabularies))
        write_atomically(staged / CONFIG, description.to_yaml())
        vocabularies.write(staged)
        install(staged, folder)


def arrays_of(model: "Transformer") -> Arrays:
    """A tied matrix appears once, under its first name."""
    return {name: parameter.detach().cpu().numpy() for name, parameter in model.named_parameters()}


def _trained_with(description: Description, vocabularies: Vocabularies) -> dict[str, str]:
    """Stored with the weights. Their shapes alone would not show another number of heads, or other pieces."""
    network = description.network.model_dump_json(exclude_defaults=True)
    return {"network": network, "vocabularies": vocabularies.digest()}
