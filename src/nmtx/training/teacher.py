"""Which of a teacher's target languages is the student's."""

from nmtx.errors import NmtxError
from nmtx.store.model_folder import StoredModel
from nmtx.text.language_codes import canonical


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
