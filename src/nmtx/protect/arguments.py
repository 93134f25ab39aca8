"""The places in a program's message that it fills in, such as `%s` and `{name}`, and the rules about their order."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from nmtx.protect.spans import GAP, Masked, Span
from nmtx.text.languages import LETTER
from nmtx.text.tokens import Kind

_WIDTH = r"(?:[0-9]{1,9}|\*(?:[0-9]{1,3}\$)?)"
_FLAGS = "[-+#'0I]{0,6}"
CONVERSION = rf"{_WIDTH}?(?:\.{_WIDTH}?)?(?:<PRI\w{{1,9}}>|(?:hh?|ll?|[jztLq])?[A-Za-z@])"
ARGUMENT_NAME = r"(?:\([^()]{1,100}\)|[0-9]{1,3}\$|<(?!PRI)\w{1,100}>|\[[0-9]{1,3}\])"  # Python, C, Ruby and Go.
PRINTF = f"%{_FLAGS}{CONVERSION}"
NAMED_PRINTF = f"%{ARGUMENT_NAME}{_FLAGS}{CONVERSION}"
BRACES = r"\{(?:[!:][^{}]{0,50})?\}"
NAMED_BRACES = r"\{[\w.\[\]]{1,100}+(?:[!:,][^{}]{0,50})?\}"

_GAP_AND_MARKS = re.compile(f"{GAP}[\"'”’」』》)】]*[,;:、，；：]?")


def argument(text: str, ordered: bool) -> Span:
    """A program fills in an `ordered` one by its place, and any other by its name or number."""
    return Span(Kind.NAME, text, text, ordered)


def keeps_order(translation: Iterable[str | Span], spans: Sequence[Span]) -> bool:
    """Two that are spelt alike are told apart by identity."""
    written = [id(item) for item in translation if isinstance(item, Span) and item.is_argument]
    return written == [id(span) for span in spans if span.is_argument]


def cut_after_each(masked: Masked) -> list[str]:
    """Each argument with the words before it. Translated apart they read stiffly, but keep their roles."""
    text = masked.text
    gaps = [gap for gap, span in zip(_GAP_AND_MARKS.finditer(text), masked.spans, strict=True) if span.is_argument]
    cuts = [gap.end() for gap, following in pairwise(gaps) if LETTER.search(text, gap.end(), following.start())]
    return [text[start:end].strip() for start, end in pairwise([0, *cuts, len(text)])]
