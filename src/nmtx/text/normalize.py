"""One spelling for text that means the same, in training and in translating."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from nmtx.system.settings import Strict
from nmtx.text import chinese
from nmtx.text.languages import CJK_PUNCTUATION, HAN, KANA, is_cjk

# Zero-width joiners stay: Persian and Indic spelling needs them.
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PUNCTUATION = "，；：？！（）"
_USUAL_PUNCTUATION = list(zip(_PUNCTUATION, ",;:?!()", strict=True))
# Full-width and half-width forms, the colon of a time, and the radicals that PDF files give for characters.
_OTHER_FORMS = re.compile(f"(?:(?![{_PUNCTUATION}])[\u2e80-\u2fd5\uff01-\uffe6]|(?<=\\d)：(?=\\d\\d))+")
# As in （010）65529988 and 2×（a+b）.
_BRACKETS_IN_A_RUN = re.compile("（([ -~×÷]{1,30})）(?= ?[-0-9×÷*/+=^])|(?<=[×÷*/+=])（([ -~×÷]{1,30})）")
_RADICALS = str.maketrans(
    "⺠⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳", "民西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟"
)
_COMMA_BETWEEN_NUMBERS = re.compile("，(?<=[0-9]，)(?=[1-9])")  # 100，200 is not 100,200.
_CJK = f"[{HAN}{KANA}{CJK_PUNCTUATION}“”‘’…]"
_SPACE_BESIDE_CJK = re.compile(f" (?:(?<={_CJK} )|(?={_CJK}))")
# A stretch of text with the marks that follow it. Sorting a longer run of marks takes quadratic time.
_STRETCH = re.compile(r".{1,1000}(?:\W|[\u1160-\u11ff]){0,30}", re.DOTALL)


class Language(Strict):
    """One side of a model or a corpus: its language, and how its text is spelt."""

    language: Annotated[str, Field(pattern=r"^[a-z]{2,8}$")]
    fold_width: bool = False  # Full-width letters, digits and punctuation become ASCII.
    simplify: bool = False  # Traditional Chinese becomes Simplified.

    @classmethod
    def for_source(cls, language: str, sample: Sequence[str]) -> "Language":
        simplify = language == "zh" and sum(chinese.simplified(line) != line for line in sample) < len(sample) / 2
        return cls(language=language, fold_width=True, simplify=simplify)


class Languages(Strict):
    source: Language
    target: Language

    @property
    def codes(self) -> tuple[str, str]:
        return self.source.language, self.target.language

    def __str__(self) -> str:
        return "-".join(self.codes)


class Normalizer:
    """It works in two steps, since finding spans needs to tell a full-width comma from one inside an address."""

    def __init__(self, side: Language) -> None:
        self._side = side

    def __call__(self, text: str) -> str:
        return self.punctuation(self.words(text))

    def words(self, text: str) -> str:
        if not text.isprintable():
            text = _INVISIBLE.sub("", text)
        text = " ".join(text.split())
        if " " in text and is_cjk(self._side.language):
            text = _SPACE_BESIDE_CJK.sub("", text)
        if text.isascii():
            return text
        text = in_form("NFC", self._usual_forms(text))
        return chinese.simplified(text) if self._side.simplify else text

    def punctuation(self, text: str) -> str:
        if not self._side.fold_width or text.isascii():
            return text
        text = _COMMA_BETWEEN_NUMBERS.sub(", ", text)
        for full_width, usual in _USUAL_PUNCTUATION:  # Several times as quick as `translate`.
            text = text.replace(full_width, usual)
        return text

    def _usual_forms(self, text: str) -> str:
        if not self._side.fold_width:
            return text
        text = _OTHER_FORMS.sub(lambda match: in_form("NFKC", match[0]).translate(_RADICALS), text)
        return _BRACKETS_IN_A_RUN.sub(r"(\1\2)", text) if "（" in text else text


class LightNormalizer(Normalizer):
    """For a tokeniser that normalises by itself. Full-width digits are still folded, so that numbers can be found."""

    def words(self, text: str) -> str:
        return self._usual_forms(" ".join(_SURROGATE.sub("", text).split()))

    def punctuation(self, text: str) -> str:
        return text


def in_form(form: Literal["NFC", "NFKC"], text: str) -> str:
    if len(text) <= 1000:
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, stretch) for stretch in _STRETCH.findall(text))
