"""One spelling for text that means the same, in training and in translating."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated

from pydantic import Field

from nmtx.schema import Strict
from nmtx.text.languages import CJK_PUNCTUATION, HAN, KANA, is_cjk

# Zero-width joiners stay: Persian and Indic spelling needs them.
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_OTHER_WIDTH = re.compile("[\uff01-\uffe6]+")
_COMMA_BETWEEN_NUMBERS = re.compile("，(?<=[0-9]，)(?=[1-9])")  # 100，200 is not 100,200.
_CJK = f"[{HAN}{KANA}{CJK_PUNCTUATION}“”‘’…]"
_SPACE_BESIDE_CJK = re.compile(f" (?:(?<={_CJK} )|(?={_CJK}))")


class Normalizer(Strict):
    """How one side of a model's text is spelt. A model records one for each language."""

    language: Annotated[str, Field(pattern=r"^[a-z]{2,8}$")]
    fold_width: bool = False  # Full-width letters, digits and punctuation become ASCII.
    simplify: bool = False  # Traditional Chinese becomes Simplified.
    as_typed: bool = False  # A published model's own tokeniser does the normalising.

    @classmethod
    def for_source(cls, language: str, sample: Sequence[str]) -> "Normalizer":
        simplify = language == "zh" and sum(_simplify(line) != line for line in sample) < len(sample) / 2
        return cls(language=language, fold_width=True, simplify=simplify)

    def __call__(self, text: str) -> str:
        if self.as_typed:
            text = " ".join(_SURROGATE.sub("", text).split())
            # Its tokeniser would fold these anyway, but full-width numbers must be found before that.
            clauses = text.split("，")  # This comma stays, or 100，200 would be found as one number.
            return "，".join(_OTHER_WIDTH.sub(_usual_width, each) for each in clauses) if self.fold_width else text
        if not text.isprintable():
            text = _INVISIBLE.sub("", text)
        text = " ".join(text.split())
        if " " in text and is_cjk(self.language):
            text = _SPACE_BESIDE_CJK.sub("", text)
        if text.isascii():
            return text
        if self.fold_width:
            text = _OTHER_WIDTH.sub(_usual_width, _COMMA_BETWEEN_NUMBERS.sub(", ", text))
        text = unicodedata.normalize("NFC", text)
        return _simplify(text) if self.simplify else text


def _usual_width(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0])


def _simplify(text: str) -> str:
    if _converter("t2s")(text) != text:
        # Taiwan's table also knows when 著 is 着, but it would take a Simplified 么 for 幺.
        text = _converter("tw2s")(text.replace("么", "麼"))
    return text.replace("妳", "你").replace("甚么", "什么")


@cache
def _converter(table: str) -> Callable[[str], str]:
    import opencc

    return opencc.OpenCC(table).convert
