"""A model alone, to share: without the log, settings and report of its training, which quote the corpus."""

from pathlib import Path

from nmtx.errors import NmtxError
from nmtx.store.layouts import MODEL, RUN
from nmtx.store.model_folder import StoredModel, save_model
from nmtx.system.folders import check_replaceable, locked_folder


def export_model(stored: StoredModel, folder: Path, overwrite: bool = False) -> None:
    if RUN.is_in(folder) or (folder.exists() and folder.samefile(stored.folder)):
        raise NmtxError(f"{folder} holds a model that is not an export.", "name another folder with `-o`.")
    with locked_folder(folder):
        check_replaceable(folder, overwrite, MODEL)
        stored.load()  # Which checks the weights.
        save_model(folder, stored.description, stored.vocabularies, stored.arrays(), stored.shortlist())
