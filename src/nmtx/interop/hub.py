"""A published model from the Hugging Face hub. Nothing else in nmtx uses the network."""

import logging
from contextlib import suppress
from pathlib import Path

from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

from nmtx.errors import NmtxError
from nmtx.interop import marian

_log = logging.getLogger("nmtx")


def download(name: str) -> Path:
    """The model's folder in the hub's cache. Once it is whole there, the network is not asked again."""
    try:
        config = try_to_load_from_cache(name, marian.CONFIG)
        if isinstance(config, str) and not marian.missing_file(Path(config).parent):
            return Path(config).parent
        return _fetch(name)
    except errors.LocalEntryNotFoundError:
        raise NmtxError(
            f"{name} is not a folder here, and the Hugging Face hub could not be reached or would not give it.",
            "check the name, the connection and $HF_HUB_OFFLINE; or copy the model's folder here, and name that.",
        ) from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise NmtxError(
            f"{name} is neither a folder here nor a public model on the Hugging Face hub.",
            "check the name; OPUS-MT models have names such as Helsinki-NLP/opus-mt-de-en.",
        ) from None
    except errors.EntryNotFoundError:
        raise marian.not_marian(name, "it lacks the files of one") from None
    except errors.HTTPError as error:  # type: ignore[attr-defined]
        raise NmtxError(f"{name} could not be downloaded: {error}", "run the same command again.") from None


def _fetch(name: str) -> Path:
    folder = Path(hf_hub_download(name, marian.CONFIG)).parent
    marian.read_config(folder, name)  # Before the large files.
    _log.info(f"Downloading {name} from the Hugging Face hub. It is kept for next time.")

    def fetch(file: str) -> None:
        hf_hub_download(name, file, revision=folder.name)  # All from the commit that gave the configuration.

    for file in marian.TOKENIZER_FILES:
        fetch(file)
    for file in marian.OPTIONAL_FILES:
        with suppress(errors.RemoteEntryNotFoundError):
            fetch(file)
    try:  # The weights come last, so that a folder that has them is whole.
        fetch(marian.SAFE_WEIGHTS)
    except errors.RemoteEntryNotFoundError:
        fetch(marian.TORCH_WEIGHTS)
    return folder
