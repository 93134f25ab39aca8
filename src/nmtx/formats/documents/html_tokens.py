"""HTML as a row of tags and texts, each as it is written, and each known to be translated or kept."""

import re
from collections import Counter
from html.parser import HTMLParser
from itertools import pairwise
from typing import Literal, NamedTuple

from nmtx import limits
from nmtx.errors import NmtxError
from nmtx.formats.lines import too_deep, too_large

_CODE = {"code", "kbd", "samp", "var", "tt", "math", "rt", "rp"}  # Kept, inside a sentence.
_KEPT = _CODE | {"script", "style", "pre", "textarea", "xmp", "listing"}
INLINE = _CODE | {
    "a",
    "abbr",
    "acronym",
    "b",
    "bdi",
    "bdo",
    "big",
    "cite",
    "data",
    "del",
    "dfn",
    "em",
    "font",
    "i",
    "u",
}
INLINE |= {"ins", "mark", "nobr", "q", "rb", "ruby", "s", "small", "span", "strike", "strong", "sub", "sup", "time"}
_EMPTY = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
_IN_A_SENTENCE = INLINE | {"img", "wbr"}
# An end tag may be left out where the next start tag shows it: these close those.
_CLOSES = {"li": ("li",), "dt": ("dt", "dd"), "dd": ("dt", "dd"), "option": ("option",), "tr": ("td", "th", "tr")}
_CLOSES |= {"td": ("td", "th"), "th": ("td", "th"), "rt": ("rt", "rp"), "rp": ("rt", "rp")}
_STAY_IN_A_PARAGRAPH = _IN_A_SENTENCE | {"br", "input", "button", "label", "select", "svg", "script"}

Kind = Literal["text", "start", "end", "empty", "other"]


class Token(NamedTuple):
    written: str
    kind: Kind
    name: str
    is_kept: bool
    is_inline: bool


class _Open(NamedTuple):
    name: str
    is_kept: bool
    is_code: bool  # Then `translate="yes"` does not undo it.
    keeps_inline: bool  # All inside it is one span of a sentence.
    depth: int  # Sloppy pages leave many inline tags open, so those do not count.


class Tokenizer(HTMLParser):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._open, self._counts = name, [_Open("", False, False, False, 0)], Counter[str]()
        self.found: list[tuple[tuple[int, int], Token]] = []  # With its line and column. `written` is still empty.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]], is_empty: bool = False) -> None:
        while (top := self._open[-1].name) in _CLOSES.get(tag, ()) or (top == "p" and tag not in _STAY_IN_A_PARAGRAPH):
            self._counts[self._open.pop().name] -= 1
        outer, attributes = self._open[-1], {name: (value or "").lower() for name, value in attrs}
        says = "no" if "notranslate" in attributes.get("class", "").split() else attributes.get("translate")
        is_code = outer.is_code or tag in _KEPT
        is_kept = is_code or says == "no" or (outer.is_kept and says not in ("yes", ""))
        keeps_inline = is_kept and (outer.keeps_inline or (tag in _IN_A_SENTENCE and not outer.is_kept))
        opened = _Open(tag, is_kept, is_code, keeps_inline, outer.depth + (tag not in INLINE))
        if opened.depth > limits.NESTING:
            raise too_deep(f"{self._name}, line {self.getpos()[0]}")
        # The text of a box is the user's, but its placeholder is ours.
        around = outer if tag == "textarea" and says != "no" else opened
        self._add("empty" if is_empty or tag in _EMPTY else "start", tag, around)
        if not is_empty and tag not in _EMPTY:
            self._open.append(opened)
            self._counts[tag] += 1

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs, is_empty=True)

    def handle_endtag(self, tag: str) -> None:
        closed = self._open[-1]
        while self._counts[tag]:
            self._counts[(closed := self._open.pop()).name] -= 1
            if closed.name == tag:
                break
        self._add("end", tag, closed)

    def handle_data(self, data: str) -> None:
        self._add("text", "", self._open[-1])

    def handle_comment(self, data: str) -> None:
        self._add("other", "!--", self._open[-1])

    def handle_decl(self, decl: str) -> None:
        self._add("other", "!", self._open[-1])

    handle_pi = unknown_decl = handle_decl  # type: ignore[assignment]

    def _add(self, kind: Kind, name: str, around: _Open) -> None:
        is_inline = around.keeps_inline if around.is_kept else name in ("", "!--") or name in _IN_A_SENTENCE
        self.found.append((self.getpos(), Token("", kind, name, around.is_kept, is_inline)))


def tokens_of(text: str, name: str) -> list[Token]:
    if text.count("<") > limits.DOCUMENT_TAGS:
        raise too_large(name, limits.DOCUMENT_TAGS, "tags")
    tokenizer, end = Tokenizer(name), text.rfind(">") + 1
    # The parser takes time in the square of a tag that never ends, so it is not given one.
    end = len(text) if (unclosed := text.find("<", end)) < 0 else unclosed
    try:
        tokenizer.feed(text[:end])
        tokenizer.close()
    except AssertionError:
        line = tokenizer.getpos()[0]
        raise NmtxError(f"{name}, line {line}: `<!` opens nothing that HTML has.", "write its < as &lt;.") from None
    line_starts = [0, 0, *(match.end() for match in re.finditer("\n", text))]
    starts = [0, *(line_starts[line] + column for (line, column), _ in tokenizer.found), len(text)]
    tokens = [Token("", "other", "", False, False), *(token for _, token in tokenizer.found)]
    return [Token(text[start:end], *token[1:]) for token, (start, end) in zip(tokens, pairwise(starts), strict=True)]
