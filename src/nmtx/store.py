"""The model folder: configuration, weights and vocabularies. docs/formats.md describes it."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from nmtx.errors import NmtxError
from nmtx.files import write_atomically
from nmtx.model.config import ModelConfig
from nmtx.schema import Strict, read_versioned
from nmtx.tensors import Arrays, read_tensors, write_tensors
from nmtx.text.bitext import SUBWORD_FILES, Languages, Vocabularies

if TYPE_CHECKING:
    from nmtx.model.transformer import Transformer

FORMAT = 1
DEFAULT_FOLDER = Path("nmtx-model")
STARTER_FOLDER = Path(__file__).parent / "starter"
CONFIG, WEIGHTS = "config.yaml", "model.safetensors"
FILES = (WEIGHTS, CONFIG, *SUBWORD_FILES)
FIX = "copy or download the whole model folder again, or train the model again."


class Description(Strict):
    format: Literal[1] = 1
    languages: Languages
    network: ModelConfig
    long_source: Annotated[int, Field(ge=1)]  # In pieces. Few training sentences were longer.
    length_ratio: Annotated[float, Field(gt=0)]  # Target pieces for one source piece.


class StoredModel:
    """A model folder, opened and checked without importing torch."""

    def __init__(self, folder: Path, name: str | None = None) -> None:
        self.folder, self.name = folder, name or str(folder)
        self._weights, self.description, self.vocabularies = self._open()

    def digest(self) -> str:
        """Of the weights and the network's configuration."""
        with self._weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(self.description.network.model_dump_json().encode())
        return digest.hexdigest()

    def load(self, dropout: float = 0.0) -> "Transformer":
        """The network, in float32 on the CPU, set for inference."""
        import torch

        from nmtx.model.transformer import Transformer

        arrays = self._arrays()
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

    def _open(self) -> tuple[Path, Description, Vocabularies]:
        folder = self.folder
        if not folder.is_dir():
            problem = "is a file, not a model folder" if folder.exists() else "does not exist"
            raise NmtxError(
                f"the model {folder} {problem}.",
                "name a folder from `nmtx train`, `starter`, or a hub model such as Helsinki-NLP/opus-mt-de-en.",
            )
        for name in (CONFIG, WEIGHTS):
            if not (folder / name).is_file():
                raise NmtxError(
                    f"{folder} is not a whole model: it has no {name}.",
                    "name the folder that `nmtx train` wrote; if training was cut short, run it again.",
                )
        values = read_versioned(folder / CONFIG, FORMAT, FIX)
        description = Description.checked(values, f"{folder / CONFIG} is damaged", FIX)
        sizes = description.network.source_vocabulary, description.network.target_vocabulary
        return folder / WEIGHTS, description, Vocabularies.read(folder, sizes, FIX)

    def _arrays(self) -> Arrays:
        """The weights, by their names in the network."""
        return read_tensors(self._weights, FIX)[0]


def write_description(folder: Path, description: Description, vocabularies: Vocabularies) -> None:
    vocabularies.write(folder)
    write_atomically(folder / CONFIG, description.to_yaml())


def write_weights(folder: Path, model: "Transformer") -> None:
    """A tied matrix is stored once, under its first name."""
    write_tensors(folder / WEIGHTS, {name: p.detach().cpu().numpy() for name, p in model.named_parameters()})
