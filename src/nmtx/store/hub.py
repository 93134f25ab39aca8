"""A published model from the Hugging Face hub. Nothing else in nmtx uses the network."""

import logging
import os
from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.store import marian

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The client reads this as it is imported.

from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

_FIX = (
    "check the name, the connection and $HF_HUB_OFFLINE. Where the hub is blocked, set $HF_ENDPOINT to a mirror, "
    "or copy the model's folder here and name that."
)
_log = logging.getLogger("nmtx")


def download(name: str) -> Path:
    """The model's folder in the hub's cache. Once it is whole there, the network is not asked again."""
    config = try_to_load_from_cache(name, marian.CONFIG)
    if isinstance(config, str) and not marian.missing_file(Path(config).parent):
        return Path(config).parent
    if not (path := _fetch(name, marian.CONFIG)):
        raise _no_such_model(name)
    folder = path.parent
    marian.read_config(folder, name)  # Before the large files.
    _log.info(f"Downloading {name} from the Hugging Face hub. It is kept for next time.")

    def fetch(file: str) -> Path | None:
        return _fetch(name, file, revision=folder.name)  # All from the commit that gave the configuration.

    for file in marian.OPTIONAL_FILES:
        fetch(file)
    # The weights come last, so that a folder that has them is whole.
    if not all(map(fetch, marian.TOKENIZER_FILES)) or not (fetch(marian.SAFE_WEIGHTS) or fetch(marian.TORCH_WEIGHTS)):
        raise marian.not_marian(name, "it lacks the files of one")
    return folder


def _fetch(name: str, file: str, revision: str | None = None) -> Path | None:
    """None if the model has no such file."""
    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise _no_such_model(name) from None
    except Exception as error:  # The client passes on whatever its transports raise, such as Xet's RuntimeError.
        # A mirror's 404 lacks the hub's error header, so the client wraps it as if the connection had failed.
        if any(
            isinstance(e, errors.HfHubHTTPError) and e.response.status_code == 404 for e in (error, error.__cause__)
        ):
            return None
        if isinstance(error, errors.LocalEntryNotFoundError):
            problem = (
                f"{name} is not a folder here, and the Hugging Face hub could not be reached or would not give it."
            )
        else:
            problem = f"{name} could not be downloaded: {str(error).strip().rstrip('.')}."
        raise NmtxError(problem, _FIX) from None


def _no_such_model(name: str) -> NmtxError:
    return NmtxError(
        f"{name} is neither a folder here nor a public model on the Hugging Face hub.",
        "check the name; OPUS-MT models have names such as Helsinki-NLP/opus-mt-de-en.",
    )
