"""What `--to` asks of a model."""

from collections.abc import Callable

from nmtx.errors import NmtxError
from nmtx.store.model_folder import Description
from nmtx.text import chinese
from nmtx.text.languages import plain_code
from nmtx.text.vocabularies import Vocabularies


def target_choice(
    to: str | None, description: Description, vocabularies: Vocabularies
) -> tuple[str, Callable[[str], str]]:
    """The tag that a multilingual model must read, and what respells the translation."""
    if not to:
        return "", str
    if tags := vocabularies.language_tags():
        if (tag := f">>{to.strip('<>')}<<") in tags:
            return tag, str
        fix = f"choose from {' '.join(tag[2:-2] for tag in tags)}."
    elif plain_code(to) == (target := description.languages.target.language):
        return "", chinese.script_for(to)
    else:
        fix = f"it translates {description.languages}; leave `--to` out for {target}, or name another model with `-m`."
        fix += " For English to Chinese, give `-m starter-en-zh`, with `--to zh` or `--to zh-Hant`." * (target != "zh")
    raise NmtxError(f"{to!r} is not a target language of this model.", fix)
