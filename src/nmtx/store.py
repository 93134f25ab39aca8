"""The model folder: configuration, weights and vocabularies. docs/formats.md describes it."""

import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from nmtx.errors import NmtxError
from nmtx.files import write_atomically
from nmtx.model.config import ModelConfig
from nmtx.schema import Strict, check_format, read_yaml
from nmtx.tensors import read_tensors, write_tensors
from nmtx.text.bitext import SUBWORD_FILES, Languages, Vocabularies

if TYPE_CHECKING:
    from nmtx.model.transformer import Transformer

FORMAT = 1
DEFAULT_FOLDER = Path("nmtx-model")
CONFIG, WEIGHTS = "config.yaml", "model.safetensors"
FILES = (WEIGHTS, CONFIG, *SUBWORD_FILES)
_FIX = "copy the whole model folder again, or train the model again."


class Description(Strict):
    format: Literal[1] = 1
    languages: Languages
    network: ModelConfig
    long_source: Annotated[int, Field(ge=1)]  # In pieces. Few training sentences were longer.
    length_ratio: Annotated[float, Field(gt=0)]  # Target pieces for one source piece.


class StoredModel:
    """A model folder, opened and checked without importing torch."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            problem = "is a file, not a model folder" if folder.exists() else "does not exist"
            raise NmtxError(f"the model {folder} {problem}.", "name the folder that `nmtx train` wrote.")
        for name in (CONFIG, WEIGHTS):
            if not (folder / name).is_file():
                raise NmtxError(
                    f"{folder} is not a whole model: it has no {name}.",
                    "name the folder that `nmtx train` wrote; if training was cut short, run it again.",
                )
        values = read_yaml(folder / CONFIG, _FIX)
        check_format(values, FORMAT, folder / CONFIG)
        self.folder = folder
        self.description = Description.checked(values, f"{folder / CONFIG} is damaged", _FIX)
        network = self.description.network
        self.vocabularies = Vocabularies.read(folder, (network.source_vocabulary, network.target_vocabulary), _FIX)

    @classmethod
    def find(cls, named: str | os.PathLike[str] | None) -> "StoredModel":
        """The named model, else $NMTX_MODEL, else ./nmtx-model. One that is unusable never falls through."""
        named = os.environ.get("NMTX_MODEL") or None if named is None else named
        if named is None and not os.path.lexists(DEFAULT_FOLDER):
            raise NmtxError(
                f"no model was named, and there is no ./{DEFAULT_FOLDER}.",
                "train one with `nmtx train SOURCE TARGET`, or name one with `-m` or $NMTX_MODEL.",
            )
        return cls(DEFAULT_FOLDER if named is None else Path(named).expanduser())

    def digest(self) -> str:
        """Of the weights and the network's configuration."""
        with (self.folder / WEIGHTS).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(self.description.network.model_dump_json().encode())
        return digest.hexdigest()

    def load(self, dropout: float = 0.0) -> "Transformer":
        """The network, in float32 on the CPU, set for inference."""
        import torch

        from nmtx.model.transformer import Transformer

        path = self.folder / WEIGHTS
        arrays, _ = read_tensors(path, _FIX)
        mismatch = NmtxError(f"{path} does not match {self.folder / CONFIG}.", _FIX)
        if sum(array.size for array in arrays.values()) < self.description.network.multiplications:
            raise mismatch  # Before a false configuration can make us allocate much.
        model = Transformer(self.description.network, dropout)
        parameters = dict(model.named_parameters())
        if {name: array.shape for name, array in arrays.items()} != {n: p.shape for n, p in parameters.items()}:
            raise mismatch
        for name, parameter in parameters.items():
            parameter.data = torch.from_numpy(arrays[name]).float()
            if not parameter.isfinite().all():
                raise NmtxError(f"{path} is damaged: {name} is not finite.", _FIX)
        return model.eval()


def write_description(folder: Path, description: Description, vocabularies: Vocabularies) -> None:
    vocabularies.write(folder)
    write_atomically(folder / CONFIG, description.to_yaml())


def write_weights(folder: Path, model: "Transformer") -> None:
    """A tied matrix is stored once, under its first name."""
    write_tensors(folder / WEIGHTS, {name: p.detach().cpu().numpy() for name, p in model.named_parameters()})
