"""From what the user calls a model to the model: a folder, the bundled starter, or a name on the hub."""

import os
import re
from pathlib import Path

from nmtx import store
from nmtx.store import StoredModel

STARTER = "starter"
_HUB_NAME = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)

Named = str | os.PathLike[str]


def chosen_model(named: Named | None) -> Named | None:
    """The named model, else $NMTX_MODEL, else ./nmtx-model. None leaves only the starter."""
    if named is not None:
        return named
    return os.environ.get("NMTX_MODEL") or (store.DEFAULT_FOLDER if os.path.lexists(store.DEFAULT_FOLDER) else None)


def open_model(named: Named) -> StoredModel:
    name = name_of_model(named)
    if _is_path(name, Path()):
        folder = Path(name).expanduser()
        name = str(folder)
    elif name == STARTER:
        folder = store.STARTER_FOLDER
    else:
        from nmtx.interop.hub import download

        folder = download(name)
    if (folder / "config.json").is_file() and not (folder / store.CONFIG).exists():
        from nmtx.interop.marian import MarianModel

        return MarianModel(folder, name)
    return StoredModel(folder, name)


def name_of_model(named: Named) -> str:
    """A path object is always a path, so it is spelt such that it cannot be taken for another kind of name."""
    return os.path.join(os.curdir, named) if isinstance(named, os.PathLike) and _is_name(str(named)) else str(named)  # noqa: PTH118


def rebased(name: str, folder: Path) -> str:
    """The name, for use from anywhere, of the model that is called `name` in `folder`."""
    return name_of_model(folder / Path(name).expanduser()) if _is_path(name, folder) else name


def _is_name(name: str) -> bool:
    return name == STARTER or bool(_HUB_NAME.fullmatch(name))


def _is_path(name: str, folder: Path) -> bool:
    """Anything local wins. In `models/typo` the first part is enough, so that a slip does not reach the network."""
    return not _is_name(name) or os.path.lexists(folder / name.partition("/")[0])
