"""One spelling for text that means the same, in training and in translating."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Literal

from pydantic import Field

from nmtx.system.settings import Strict
from nmtx.text.languages import CJK_PUNCTUATION, HAN, KANA, is_cjk

# Zero-width joiners stay: Persian and Indic spelling needs them.
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_OTHER_WIDTH = re.compile("[\uff01-\uffe6]+")
_COMMA_BETWEEN_NUMBERS = re.compile("，(?<=[0-9]，)(?=[1-9])")  # 100，200 is not 100,200.
_CJK = f"[{HAN}{KANA}{CJK_PUNCTUATION}“”‘’…]"
_SPACE_BESIDE_CJK = re.compile(f" (?:(?<={_CJK} )|(?={_CJK}))")
# A stretch of text with the marks that follow it. Sorting a longer run of marks takes quadratic time.
_STRETCH = re.compile(r".{1,1000}(?:\W|[\u1160-\u11ff]){0,30}", re.DOTALL)

Normalizer = Callable[[str], str]


class Language(Strict):
    """One side of a model or a corpus: its language, and how its text is spelt."""

    language: Annotated[str, Field(pattern=r"^[a-z]{2,8}$")]
    fold_width: bool = False  # Full-width letters, digits and punctuation become ASCII.
    simplify: bool = False  # Traditional Chinese becomes Simplified.

    @classmethod
    def for_source(cls, language: str, sample: Sequence[str]) -> "Language":
        simplify = language == "zh" and sum(_simplify(line) != line for line in sample) < len(sample) / 2
        return cls(language=language, fold_width=True, simplify=simplify)


class Languages(Strict):
    source: Language
    target: Language

    def __str__(self) -> str:
        return f"{self.source.language}-{self.target.language}"


def normalize(side: Language, text: str) -> str:
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    text = " ".join(text.split())
    if " " in text and is_cjk(side.language):
        text = _SPACE_BESIDE_CJK.sub("", text)
    if text.isascii():
        return text
    if side.fold_width:
        text = fold_width(_COMMA_BETWEEN_NUMBERS.sub(", ", text))
    text = in_form("NFC", text)
    return _simplify(text) if side.simplify else text


def normalize_lightly(side: Language, text: str) -> str:
    """For a tokeniser that normalises by itself. Full-width digits are still folded, so that numbers can be found."""
    text = " ".join(_SURROGATE.sub("", text).split())
    # This comma stays, or 100，200 would be found as one number.
    return "，".join(map(fold_width, text.split("，"))) if side.fold_width else text


def fold_width(text: str) -> str:
    return _OTHER_WIDTH.sub(lambda match: in_form("NFKC", match[0]), text)


def in_form(form: Literal["NFC", "NFKC"], text: str) -> str:
    stretches = _STRETCH.findall(text) if len(text) > 1000 else [text]
    return "".join([unicodedata.normalize(form, stretch) for stretch in stretches])


def _simplify(text: str) -> str:
    if _converter("t2s")(text) != text:
        # Taiwan's table also knows when 著 is 着, but it would take a Simplified 么 for 幺.
        text = _converter("tw2s")(text.replace("么", "麼"))
    return text.replace("妳", "你").replace("甚么", "什么")


@cache
def _converter(table: str) -> Callable[[str], str]:
    import opencc

    return opencc.OpenCC(table).convert
