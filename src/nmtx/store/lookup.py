"""Finding a model by its name: a folder, a bundled starter, or a model on the hub."""

import logging
import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from nmtx.store.layouts import CONFIG, DEFAULT_FOLDER
from nmtx.store.model_folder import StoredModel
from nmtx.text.languages import plain_code

STARTER = "starter"
STARTERS = {"zh-en": STARTER, "en-zh": "starter-en-zh"}  # The bundled models' names, and their folders'.
STARTERS_FOLDER = Path(__file__).parent
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_log = logging.getLogger("nmtx")

Named = str | os.PathLike[str]


class ChosenModel(NamedTuple):
    model: StoredModel
    reason: Literal["named", "environment", "default folder", "fallback"]


def choose_model(named: Named | None, to: str | None = None) -> ChosenModel:
    """The named model, else $NMTX_MODEL, else ./nmtx-model, else a starter. An unusable one is never skipped.

    The target language `to` says which starter is meant.
    """
    into_chinese = to and plain_code(to) == "zh"
    starter = STARTERS["en-zh"] if into_chinese else STARTER
    if (chosen := default_model() if named is None else named) is None:
        pair = "English-Chinese" if into_chinese else "Chinese-English"
        _log.warning(f"Using the bundled {pair} starter model, as no other is named or in ./nmtx-model.")
        return ChosenModel(StoredModel(STARTERS_FOLDER / starter, "the starter"), "fallback")
    model = open_model(starter if chosen == STARTER and not _is_path(STARTER, Path()) else chosen)
    if named is not None:
        return ChosenModel(model, "named")
    return ChosenModel(model, "default folder" if chosen is DEFAULT_FOLDER else "environment")


def default_model() -> Named | None:
    """The one that `choose_model` would take before it falls back to the starter."""
    return os.environ.get("NMTX_MODEL") or (DEFAULT_FOLDER if os.path.lexists(DEFAULT_FOLDER) else None)


def open_model(named: Named) -> StoredModel:
    name = name_of_model(named)
    if _is_path(name, Path()):
        folder = Path(name).expanduser()
        name = str(folder)
    elif name in STARTERS.values():
        folder = STARTERS_FOLDER / name
    else:
        from nmtx.store.hub import download

        folder = download(name)
    if (folder / "config.json").is_file() and not (folder / CONFIG).exists():
        from nmtx.store.marian import MarianModel

        return MarianModel(folder, name)
    return StoredModel(folder, name)


def name_of_model(named: Named) -> str:
    """A path object is always a path, so it is spelt such that it cannot be taken for another kind of name."""
    name = os.fspath(named) if isinstance(named, os.PathLike) else str(named)
    return os.path.join(os.curdir, name) if isinstance(named, os.PathLike) and _is_name(name) else name  # noqa: PTH118


def rebased(name: str, folder: Path) -> str:
    """The name, for use from anywhere, of the model that is called `name` in `folder`."""
    return name_of_model(folder / Path(name).expanduser()) if _is_path(name, folder) else name


def _is_name(name: str) -> bool:
    return name in STARTERS.values() or bool(_HUB_NAME.fullmatch(name))


def _is_path(name: str, folder: Path) -> bool:
    """Anything local wins. In `models/typo` the first part is enough, so that a slip does not reach the network."""
    return not _is_name(name) or os.path.lexists(folder / name.partition("/")[0])
