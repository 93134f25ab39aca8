"""A teacher, set to write the student's target language."""

from nmtx.errors import NmtxError
from nmtx.store.lookup import Named, open_model
from nmtx.store.model_folder import StoredModel
from nmtx.system.gpu import Device
from nmtx.text.language_codes import canonical
from nmtx.translate.translator import Translator


def target_of(teacher: StoredModel, language: str) -> str | None:
    """What `--to` must say, if the teacher has several target languages."""
    if len(targets := [tag.strip("<>") for tag in teacher.vocabularies.language_tags()]) < 2:
        return None
    if not (fitting := [target for target in targets if canonical(target) == language]):
        raise NmtxError(
            f"the teacher {teacher.name} has several target languages, and `{language}` is not one of them.",
            f"name the languages, as in `--langs en-fr`. Its targets are {' '.join(targets)}.",
        )
    return min(fitting, key=len)  # fr rather than fr_CA.


def open_teacher(name: Named, language: str, device: Device) -> Translator:
    return Translator(name, device=device, to=target_of(open_model(name), language))
