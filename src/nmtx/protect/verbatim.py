"""The spans that have a syntax of their own: code, addresses, arguments, tags and emoji.

They are found first, since normalising must not touch them. All other text that is not words is left to `runs.py`.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from nmtx.protect import arguments, tags
from nmtx.protect.spans import Found
from nmtx.text.languages import HAN, KANA

if TYPE_CHECKING:
    import regex

# Every repeat is bounded or cannot start twice in one run, so that matching stays linear.
_CJK = rf"[{HAN}{KANA}\p{{Hangul}}]"
_CHARACTER = rf"(?:(?!{_CJK}|[\uff00-\uffef])[\w\-.~:/?#@!$&*+,;=%|])"
_BRACKETED = rf"\((?:{_CHARACTER}|{_CJK}){{0,200}}\)|\[{_CHARACTER}{{0,50}}\]|\{{\w{{1,50}}\}}"
# Chinese belongs to an address only right after /, = or #, or up to a file's suffix. In 访问a.com/b查看 it is a word.
# If nothing of the address follows, a long stretch or one that names the place is the rest of the sentence.
_PLACE = "目[录錄]|文件[夹夾]|资料夹|資料夾|路[径徑]|[网網][站址页頁]|[页頁]面"
_LAST_PART = rf"(?!{_PLACE}){_CJK}[\w\-]{{0,11}}+(?!{_CJK})"
_CHINESE_PART = (
    rf"(?<=[/=#])(?:{_CJK}[\w\-]{{0,200}}+(?=[/?&#=(])|{_LAST_PART})"
    rf"|{_CJK}[\w\-]{{0,100}}+(?=\.(?:[a-z][a-z0-9]{{0,4}}|[A-Z]{{3,4}})(?![A-Za-z0-9]))"
)
_TAIL = rf"(?:{_CHARACTER}|{_BRACKETED}|{_CHINESE_PART})*(?<![.,;:!?])"
_HOST = r"(?:[\p{Latin}0-9-]{1,63}+\.){1,8}[a-z]{2,24}"
_BEFORE_A_NAME = "给給是为為到至在和或与與系繫箱件址用向找送"
_FOLDER = r"\w[\w.()&+-]{0,80}+"
_LINK_END = r"""\]\((?:[^()\s]|\([^()\s]{0,200}\)){1,2000}+(?: "[^"]{0,200}")?\)"""
_NAMES = [
    "&(?:amp|lt|gt);",  # Part of the run around it, as in AT&amp;T.
    r"(?::[a-z:]{1,20}:)?(?:``[^`]{1,1000}``|`[^`]{1,1000}`_{0,2})",  # Also a role in reStructuredText.
    r"\$\$[^$]{1,1000}\$\$|\$(?=[^$]{0,200}[\\^_=])[^\s$][^$]{0,200}(?<!\s)\$(?![0-9])",  # TeX.
    rf"(?<![A-Za-z0-9])(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|www\.|mailto:){_TAIL}",
    # A Chinese name before @ reaches back to a word that commonly leads up to an address, as 给 does.
    rf"(?:(?<![\p{{Latin}}0-9._%+-])[\p{{Latin}}0-9._%+'-]{{1,64}}+|(?:(?![{_BEFORE_A_NAME}]){_CJK}){{1,4}})@{_HOST}",
    rf"(?<![!-~])@{_CJK}[\w-]{{0,15}}+(?=[\s:：,，。!！]|$)",  # A mention.
    rf"(?<![A-Za-z0-9.-]){_HOST}(?::[0-9]{{1,5}})?[/?]{_TAIL}",
    rf"(?:(?<![\p{{Latin}}0-9/.])(?:~|\.{{1,2}})?/(?=[A-Za-z_.][\w.-]{{0,80}}+/)|(?:~|\.{{1,2}})/){_TAIL}",
    # A Windows path. A folder's name may hold spaces, since the next backslash shows where it ends.
    rf"(?<![A-Za-z0-9])(?:[A-Za-z]:\\|\\\\(?=\w{{1,80}}\\))(?:{_FOLDER}(?: \(?{_FOLDER}){{0,3}}\\){{0,30}}"
    rf"(?:(?<=\\){_LAST_PART}|(?!{_CJK})[\w.*\\-]|{_CHINESE_PART})*(?<!\.)",
    rf"\{{\{{[^{{}}]{{1,100}}\}}\}}|[$%#]?{arguments.NAMED_BRACES}|{arguments.NAMED_PRINTF}",
]
_POSITIONAL = f"(?<![0-9]){arguments.PRINTF}|{arguments.BRACES}"
_MARKS = [
    r"</?(?:[A-Za-z][A-Za-z0-9:_.-]{0,50}+(?:\s[^<>]{0,1000})?|[0-9]{1,2})/?>|<!--.{0,1000}?-->",
    r"\[/[a-z ]{0,30}\]|\[(?P<name>[a-z]{1,20})(?:[= ][^\[\]]{1,200})?\](?=.{0,500}?\[/(?:(?P=name)|\]))",
    r"(?<![0-9])\*\*|\*\*(?![0-9])|"  # Markdown.
    rf"!?\[(?=[^\[\]]{{1,200}}{_LINK_END})|{_LINK_END}",
    r"(?<![!-~])[:;]-?[()](?![!-~])",  # A smiley.
    r"""(?:(?<=\w[.,;:!?]["”]?)|(?<=[a-z]{2} )(?=\[[0-9]+\][.,]))(?:\[[0-9]{1,3}\]){1,9}(?![(:])""",  # A footnote.
    r"\{\\[^{}]{1,200}\}|\\[nNt]|&(?:(?!amp;|[lg]t;)[a-z]{2,8}|#[0-9]{2,7}|#x[0-9A-Fa-f]{2,6});",
    r"[0-9#*]\ufe0f?\u20e3|(?![°℃℉№○\u2e80-\u2fd5])[\p{So}\p{Co}\p{Extended_Pictographic}\ufdd0-\ufdef]"
    r"[\p{M}\u200d\p{Emoji_Modifier}\U000e0020-\U000e007f]*+",
]
# Most lines hold none of these characters, and then skip the search for those above.
MAY_BE_VERBATIM = re.compile(
    r"[`/\\@{$<\[&\xa6-\xae\u2030-\u2bff\u3030\u303d\u3200-\u33ff\ue000-\uf8ff\ufdd0-\ufdef\uffe4-\ufffd"
    r"\U00010000-\U0001ffff\U000f0000-\U0010ffff]|(?<![0-9])%|%[0-9(<]|[a-z]\?\w|[:;]-?[()]|\*\*|mailto:|www\."
)


@cache
def pattern() -> "regex.Pattern[str]":
    """Compiled on first use, since that takes a tenth of a one-line command's time."""
    import regex

    names, marks = "|".join(_NAMES), "|".join(_MARKS)
    return regex.compile(f"(?P<named>{names})|(?P<positional>{_POSITIONAL})|(?P<mark>{marks})")


def find(text: str, between: str | None = None) -> Iterator[Found]:
    offset = 0
    for part in text.split(between) if between else [text]:
        for match in pattern().finditer(part):
            span = tags.mark(match[0]) if match["mark"] else arguments.argument(match[0], match["named"] is None)
            yield offset + match.start(), offset + match.end(), span
        offset += len(part) + 1


def without(text: str) -> str:
    return pattern().sub(" ", text) if MAY_BE_VERBATIM.search(text) else text
