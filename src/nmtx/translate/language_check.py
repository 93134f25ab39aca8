"""Whether the input is in the model's source language.

Text in another script is carried over like a name, so the wrong model would otherwise just copy it.
"""

import logging
import re
from collections.abc import Iterable

from nmtx.errors import NmtxError
from nmtx.protect import verbatim
from nmtx.protect.spans import Marked
from nmtx.store.lookup import STARTERS, ChosenModel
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
    pair = model.description.languages
    source, shown = pair.source.language, languages.from_script(sample)
    if chosen.reason == "fallback":
        _require_starters_language(source, sample, shown)
    elif _SEVERAL_WORDS.search("\n".join(sample)) and not languages.could_be(source, sample):
        which = {"default folder": f"./{model.name}", "environment": f"$NMTX_MODEL ({model.name})"}.get(chosen.reason)
        _log.warning(
            f"warning: {which or model.name} translates {pair}, but the input does not look like {source}."
            + " For the bundled Chinese-English model, add `-m starter`." * (shown == "zh")
            + " For English to Chinese, give `-m starter-en-zh`." * (source == "zh" and shown == languages.UNDETERMINED)
        )
    if not has_target and len(tags := model.vocabularies.language_tags()) > 1:
        _log.warning(f"warning: this model has {len(tags)} target languages. Choose one, as in `--to {tags[0][2:-2]}`.")
    return True


def _require_starters_language(source: str, sample: list[str], shown: str) -> None:
    if source == "zh":
        name, starter, other_way = "Chinese", STARTERS["zh-en"], "for English to Chinese, add `--to zh`."
        is_right = re.search(f"[{languages.HAN}]", "".join(sample)) and shown not in ("ja", "ko")
    else:
        name, starter, other_way = "English", STARTERS["en-zh"], "for Chinese to English, leave out `--to`."
        is_right = re.search("[A-Za-z]", "".join(sample)) and shown == languages.UNDETERMINED
    if not is_right:
        raise NmtxError(
            f"the starter model translates {name}, and {sample[0].strip()[:40]!r} does not look like {name}.",
            f"{other_way} For another language, name a model with `-m`: your own, or a "
            f"published one, such as Helsinki-NLP/opus-mt-de-en. If {name} follows later, add `-m {starter}`.",
        )
