"""Language codes as users write them: in options, in headers and in the names of files."""

import re
from collections.abc import Sequence
from pathlib import Path

import langcodes
import regex
from babel import localedata

from nmtx.text.languages import UNDETERMINED, could_be, counts_in_myriads, from_script, usual_script

_INFORMAL = {"cn": "zh", "chs": "zh", "cht": "zh", "cmn": "zh", "jp": "ja", "jap": "ja"}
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


def of_file(path: Path | None, sample: Sequence[str]) -> str:
    """The language in the file's name, unless the text is in another script. Else what the script shows."""
    named = from_name(path) if path else None
    return named if named and _is_written_in(named, sample) else from_script(sample)


def from_name(path: Path) -> str | None:
    """The language in a name such as `train.zh`, `train.zh-Hant.gz`, `train.ita` or `zh.txt`."""
    codes = [
        match[1].lower()
        for part in reversed(path.name.split("."))
        if (match := _IN_A_NAME.fullmatch(part)) and not _is_pair(part)
    ]
    # Three letters often spell something else, as in `train.en.bak`, so two letters come first.
    return next((canonical(code) for code in sorted(codes, key=len) if _is_usual_code(code)), None)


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


def _is_written_in(language: str, sample: Sequence[str]) -> bool:
    if counts_in_myriads(language):
        return could_be(language, sample)
    others = [script for script in ("Latn", "Cyrl", "Arab") if localedata.exists(f"{language}_{script}")]
    scripts = "".join(f"\\p{{Script={script}}}" for script in [usual_script(language), *others])
    text = "".join(sample)
    return len(regex.findall(f"[{scripts}]", text)) >= 0.3 * sum(map(str.isalpha, text))
