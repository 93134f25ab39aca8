"""Which language a file is in, and how that language is written."""

import re
from collections.abc import Sequence
from pathlib import Path

UNDETERMINED = "und"

HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u30ff\uff66-\uff9f"
CJK_PUNCTUATION = "\u3001-\u3004\u3008-\u303f\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
# Scripts that put no spaces between words: the above, and Thai, Lao, Tibetan, Burmese and Khmer.
UNSPACED = f"{HAN}{KANA}\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
LETTER = re.compile(r"[^\W\d_]")
SPACED_CHARACTER = f"[^\\W{UNSPACED}]"  # A letter or digit of a script that has spaces.

# The ISO 639-1 codes of languages with much parallel text. Others need `--langs`.
_CODES = re.compile(
    "af|am|ar|as|az|be|bg|bn|bo|br|bs|ca|cs|cy|da|de|el|en|eo|es|et|eu|fa|fi|fo|fr|fy|ga|gd|gl|gu|ha|he|hi|"
    "hr|ht|hu|hy|id|ig|is|it|ja|jv|ka|kk|km|kn|ko|ku|ky|la|lb|lo|lt|lv|mg|mi|mk|ml|mn|mr|ms|mt|my|nb|ne|nl|"
    "nn|no|oc|om|or|pa|pl|ps|pt|qu|ro|ru|rw|sa|sd|si|sk|sl|sn|so|sq|sr|su|sv|sw|ta|te|tg|th|ti|tk|tl|tr|tt|"
    "ug|uk|ur|uz|vi|wo|xh|yi|yo|zh|zu|yue"
)
_NOT_LATIN = re.compile(
    "am|ar|as|be|bg|bn|bo|el|fa|gu|he|hi|hy|ka|kk|km|kn|ko|ku|ky|lo|mk|ml|mn|mr|my|ne|or|pa|ps|ru|sa|sd|si|sr|"
    "ta|te|tg|th|ti|tt|ug|uk|ur|uz|yi"
)
_ALIASES = {
    **dict.fromkeys(["cn", "cmn", "zho", "chi", "chs", "cht"], "zh"),
    **dict.fromkeys(["jp", "jap", "jpn"], "ja"),
    **{"eng": "en", "deu": "de", "fra": "fr", "spa": "es", "rus": "ru", "kor": "ko", "por": "pt"},
}
_SCRIPTS = {"zh": HAN, "ko": "\uac00-\ud7a3", "th": "\u0e00-\u0e7f", "el": "\u0370-\u03ff"}


def canonical(code: str) -> str:
    """`zh_CN`, `ZH` and `cmn` are all `zh`."""
    code = re.split("[-_]", code.lower())[0]
    return _ALIASES.get(code, code)


def is_known(language: str) -> bool:
    return bool(_CODES.fullmatch(language))


def from_name(path: Path) -> str | None:
    """The language in a name such as `train.zh`, `train.zh-Hant.gz` or `zh.txt`."""
    for part in reversed(path.name.split(".")):
        is_pair = re.fullmatch("[a-z]{2,3}[-_][a-z]{2,3}", part) and _CODES.fullmatch(re.split("[-_]", part)[1])
        if re.fullmatch(r"[a-zA-Z]{2,3}([-_]([a-zA-Z]{2}|Han[st]))?", part) and not is_pair:
            code = canonical(part)
            if _CODES.fullmatch(code):
                return code
    return None


def from_script(sample: Sequence[str]) -> str:
    text = "".join(sample)
    letters = max(1, sum(map(str.isalpha, text)))
    if len(re.findall(f"[{KANA}]", text)) > 0.1 * letters:
        return "ja"
    for language, script in _SCRIPTS.items():
        # One Chinese character does the work of several Latin letters, so a quarter is a majority.
        if len(re.findall(f"[{script}]", text)) > 0.25 * letters:
            return language
    return UNDETERMINED


def is_cjk(language: str) -> bool:
    """Chinese and Japanese: no spaces between words or sentences, and full-width punctuation."""
    return language in ("zh", "yue", "ja")


def is_latin(language: str) -> bool:
    return is_known(language) and not is_cjk(language) and not _NOT_LATIN.fullmatch(language)


def could_be(language: str, sample: Sequence[str]) -> bool:
    """False where the script rules the language out, as when two files are swapped or romanised."""
    text = "".join(sample)
    share = len(re.findall(f"[{HAN}{KANA}]", text)) / max(1, sum(map(str.isalpha, text)))
    return share > 0.02 if is_cjk(language) else share < 0.5 or not is_latin(language)


def counts_in_myriads(language: str) -> bool:
    return is_cjk(language) or language == "ko"
