"""Language codes as users write them: in options, in headers and in the names of files."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import langcodes
import regex
from babel import localedata

from nmtx.text.languages import UNDETERMINED, could_be, counts_in_myriads, from_script, usual_script

_INFORMAL = {"cn": "zh", "chs": "zh", "cht": "zh", "cmn": "zh", "jp": "ja", "jap": "ja"}
_SCRIPTS_IN = {"Hans": ["Han"], "Hant": ["Han"], "Jpan": ["Han", "Hira", "Kana"], "Kore": ["Hang", "Han"]}
_IN_A_NAME = re.compile(r"([a-zA-Z]{2,3})(?:[-_](?:[a-zA-Z]{2}|[A-Z][a-z]{3}))?")


def canonical(code: str) -> str:
    """The shortest code for the language: `zh_CN`, `ZH`, `zho` and `cmn` are all `zh`."""
    code = re.split("[-_@.]", code.lower())[0]
    if code in _INFORMAL or len(code) != 3 or not langcodes.tag_is_valid(code):
        return _INFORMAL.get(code, code)
    return langcodes.Language.get(code).prefer_macrolanguage().language or code


def may_be_same(one: str, other: str) -> bool:
    return UNDETERMINED in (one, other) or canonical(one) == canonical(other)


def is_known(language: str) -> bool:
    """Whether a canonical code names one language, and not a family such as `roa`."""
    if not re.fullmatch("[a-z]{2,3}", language) or not usual_script(language):
        return False
    return len(language) == 2 or localedata.exists(language)


def of_text(named: str | None, sample: Sequence[str]) -> str:
    """The language that its file names, unless the text is in another script. Else what the script shows."""
    return named if named and is_written_in(named, sample) else from_script(sample)


def from_name(path: Path) -> str | None:
    """The language in a name such as `train.zh`, `train.zh-Hant.gz`, `train.ita` or `zh.txt`."""
    codes = [
        match[1].lower()
        for part in reversed(path.name.split("."))
        if (match := _IN_A_NAME.fullmatch(part)) and not _is_pair(part)
    ]
    # Three letters often spell something else, as in `train.en.bak`, so two letters come first.
    return next((canonical(code) for code in sorted(codes, key=len) if _is_usual_code(code)), None)


def from_code(word: str) -> str | None:
    """The language that a word such as `en`, `zho` or `zh-cn` is the code of."""
    match = _IN_A_NAME.fullmatch(word)
    return canonical(match[1]) if match and not _is_pair(word) and _is_usual_code(match[1].lower()) else None


def _is_usual_code(code: str) -> bool:
    """An ISO 639-1 code or its three-letter form. Nearly any other three letters, such as `src`, are a code too."""
    if code in _INFORMAL or code == "yue":
        return True
    if not is_known(short := canonical(code)):
        return False
    language = langcodes.Language.get(short, normalize=False)
    is_current = langcodes.Language.get(short).language == short or short == "tl"  # `in` was once Indonesian.
    return len(short) == 2 and is_current and code in (short, language.to_alpha3("T"), language.to_alpha3("B"))


def _is_pair(part: str) -> bool:
    """Such as `de-en`, which does not say which side the file is."""
    return (
        bool(re.fullmatch("[a-z]{2,3}[-_][a-z]{2}", part))
        and _is_usual_code(part[-2:])
        and part[-2:] not in ("cn", "tw")
    )


def is_written_in(language: str, sample: Sequence[str]) -> bool:
    """By its script. Any text may be in a language that CLDR does not know."""
    text = "".join(sample)
    share = count_letters(language, text) / max(1, sum(map(str.isalpha, text)))
    return share >= (0.02 if counts_in_myriads(language) else 0.3) and could_be(language, sample)


def count_letters(language: str, text: str) -> int:
    """Those of its script."""
    return len(_letters_of(language).findall(text))


def has_script_of(language: str, text: str) -> bool:
    return _letters_of(language).search(text) is not None


@cache
def _letters_of(language: str) -> "regex.Pattern[str]":
    script = usual_script(language)
    others = [each for each in ("Latn", "Cyrl", "Arab") if localedata.exists(f"{language}_{each}")]
    scripts = _SCRIPTS_IN.get(script, [script, *others]) if script else ["L"]
    return regex.compile("[" + "".join(f"\\p{{{each}}}" for each in scripts) + "]")
