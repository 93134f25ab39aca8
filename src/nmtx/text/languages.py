"""How languages are written, and what a script says about the language."""

import re
from collections.abc import Sequence
from functools import cache

UNDETERMINED = "und"

HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
KANA = "\u3041-\u30ff\uff66-\uff9f"
CJK_PUNCTUATION = "\u3001-\u3004\u3008-\u303f\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
# Scripts that put no spaces between words: the above, and Thai, Lao, Tibetan, Burmese and Khmer.
UNSPACED = f"{HAN}{KANA}\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"
LETTER = re.compile(r"[^\W\d_]")
SPACED_CHARACTER = f"[^\\W{UNSPACED}]"  # A letter or digit of a script that has spaces.

_SCRIPTS = {"zh": HAN, "ko": "\uac00-\ud7a3", "th": "\u0e00-\u0e7f", "el": "\u0370-\u03ff"}


@cache
def usual_script(language: str) -> str | None:
    """From CLDR, as a code such as `Latn`."""
    from babel.core import get_global

    likely = get_global("likely_subtags").get(language)
    return likely.split("_")[1] if likely and language != UNDETERMINED else None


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


def is_foreign_to(language: str, text: str) -> bool:
    """Whether it has Chinese or Japanese characters, which the language does not write."""
    return not is_cjk(language) and language not in ("ko", UNDETERMINED) and bool(re.search(f"[{HAN}{KANA}]", text))


def is_latin(language: str) -> bool:
    return usual_script(language) == "Latn"


def could_be(language: str, sample: Sequence[str]) -> bool:
    """False where the script rules the language out, as when two files are swapped or romanised."""
    text = "".join(sample)
    share = len(re.findall(f"[{HAN}{KANA}]", text)) / max(1, sum(map(str.isalpha, text)))
    return share > 0.02 if is_cjk(language) else share < 0.5 or not is_latin(language)


def counts_in_myriads(language: str) -> bool:
    return is_cjk(language) or language == "ko"


def plain_code(code: str) -> str:
    """As `language_codes.canonical`, without its slow imports for the starters' languages."""
    if (language := re.split("[-_]", code.lower())[0]) in ("zh", "en", "zt"):
        return language.replace("zt", "zh")  # LibreTranslate's code for Traditional Chinese.
    from nmtx.text.language_codes import canonical

    return canonical(code)
