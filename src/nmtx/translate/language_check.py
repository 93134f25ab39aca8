"""Whether the input is in the model's source language.

Text in another script is carried over like a name, so the wrong model would otherwise just copy it.
"""

import logging
import re
from collections.abc import Iterable

from nmtx.errors import NmtxError
from nmtx.protect import verbatim
from nmtx.protect.spans import Marked
from nmtx.store.lookup import ChosenModel
from nmtx.text import languages

_OPENING_LINES, _OPENING_CHARACTERS = 100, 500
# Two letters, or one past the alphabets. A class of all Chinese characters would take milliseconds to compile.
_WORD = re.compile(r"[^\W\d_]{2}|[^\W\d\0-\u07ff]")
_SEVERAL_WORDS = re.compile(r"[^\W\d\0-\u07ff]|(?:[^\W\d_]+ ){2}")
_log = logging.getLogger("nmtx")


def check_language(chosen: ChosenModel, lines: Iterable[Marked], has_target: bool) -> bool:
    """Judges by the first lines that have words. False if there were none. `has_target` is whether `--to` was given."""
    model, sample = chosen.model, []
    for line in lines:
        tag, text = model.vocabularies.split_language_tag(" ".join(item for item in line if isinstance(item, str)))
        has_target |= bool(tag)
        if _WORD.search(words := verbatim.without(text[:_OPENING_CHARACTERS])):
            sample.append(words)
        if len(sample) == _OPENING_LINES:
            break
    if not sample:
        return False
    text, pair = "\n".join(sample), model.description.languages
    if chosen.reason == "fallback":
        if not re.search(f"[{languages.HAN}]", text) or languages.from_script(sample) in ("ja", "ko"):
            raise NmtxError(
                f"the starter model translates Chinese, and {sample[0].strip()[:40]!r} does not look like Chinese.",
                "name a model for that language with `-m`: your own, or a published one, named as in "
                "Helsinki-NLP/opus-mt-de-en. If Chinese follows later, name the model `starter`.",
            )
    elif _SEVERAL_WORDS.search(text) and not languages.could_be(source := pair.source.language, sample):
        which = {"default folder": f"./{model.name}", "environment": f"$NMTX_MODEL ({model.name})"}.get(chosen.reason)
        _log.warning(
            f"warning: {which or model.name} translates {pair}, but the input does not look like {source}."
            + " For the bundled Chinese-English model, add `-m starter`." * (languages.from_script(sample) == "zh")
        )
    if not has_target and len(tags := model.vocabularies.language_tags()) > 1:
        _log.warning(f"warning: this model has {len(tags)} target languages. Choose one, as in `--to {tags[0][2:-2]}`.")
    return True
