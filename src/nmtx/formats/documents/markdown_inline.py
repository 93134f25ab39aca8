"""The text of one Markdown paragraph, heading or cell.

Whether `*` or `[` is markup depends on its neighbours, which translation changes. So a translation is parsed again, and
if its markup differs from the source's, it is written in a more careful way.
"""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import accumulate

from nmtx.formats.documents import html_text
from nmtx.formats.documents.escaping import Escaping, Spelt, between, enclosing, kept, nested_in
from nmtx.formats.documents.html_tokens import Token, Tokenizer
from nmtx.formats.documents.markdown_parser import Context, Markup, blocks_of, markup_of
from nmtx.formats.documents.template import Part, Slot, Template, Translations, marked, split_at
from nmtx.protect import verbatim
from nmtx.protect.spans import Marked, Masked, Span

_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_MAY_BE_MARKUP = re.compile(r"[*_`\[<$~]")
_MAY_OPEN_A_BLOCK = re.compile(
    r"^\s*(?:[-+=>#:|<]|[!?]{3}|[*_]++(?:\s|$)|[0-9]+[.)]|```|~~~|\$\$|\[.*\]:)", re.MULTILINE
)
# A hard line break, a task's box, and the line that opens an alert.
_LAYOUT = re.compile(r"\\.|((?<! ) {2,}+\n[ \t]*|\\\n[ \t]*|\A\[[ xX]\] |\A\[!\w+\][-+]?\s*)")
# Other dialects' markup: notes, wiki links, templates and TeX.
_KEPT = re.compile(
    r"(?P<note>\[\^[^\s\[\]]{1,100}\])|\[\[[^\[\]]{1,200}\]\]|\[TOC\]|\{%.{1,500}?%\}|\{\{.{1,500}?\}\}"
    r"|\\\(.{0,500}?[\\^_=].{0,500}?\\\)|\\\[[^\]]{0,500}?[\\^_=][^\]]{0,500}?\\\]"
)
_ADDRESS = re.compile(r"://|www\.|\w@\w")
_HTML = {"em": "em", "strong": "strong", "s": "del"}


class _Care(IntEnum):
    AS_THE_SOURCE = 0
    NAMED_LINKS = 1  # [text] becomes [text][label].
    ESCAPED = 2
    HTML_EMPHASIS = 3


def _read(written: str) -> str:
    return written[1] if written[0] == "\\" else html_text.read_reference(written)


_AS_THE_SOURCE = Escaping(
    re.compile(rf"\\{_PUNCTUATION}|&#?\w+;|(?<![ \t])[ \t]*+\n[ \t]*+"),
    _read,
    "\\".__add__,
    re.compile(r"[\\`*_\[\]<|~]"),
    re.compile(rf"\\(?={_PUNCTUATION})|&(?=#?\w+;)"),
)
_ESCAPED = re.compile(r"[\\`*_\[\]<|~$&]|!$|^[-+=>#:!?]|(?<=[0-9])[.)](?= |$)")


class Inline:
    def __init__(self, text: str, context: Context, opens_a_line: bool = False) -> None:
        self._text, self._context, self._opens_a_line = text, context, opens_a_line
        self._markup = self._markup_of(text)
        self._careful: dict[str | Span, tuple[_Care, str]] = {}  # What a span is written as, from that care on.
        self._nested: dict[Span, Part] = {}
        self._parts = [each if isinstance(each, str) else self._slot(each) for each in split_at(_LAYOUT, self._items())]

    def texts(self) -> Iterator[Marked]:
        return Template(self._parts).texts()

    def rebuild(self, translations: Translations) -> str:
        texts = [part.text for part in self._parts if isinstance(part, Slot)]
        for care in _Care:
            careful = {each: self._with_care(translations.get(each, each), care) for each in texts if care}
            text = Template(self._parts).rebuild(ChainMap(careful, translations))  # type: ignore[arg-type]
            if _shape(self._markup_of(text)) == _shape(self._markup) and self._opens_no_block(text):
                break
        return text

    def _markup_of(self, text: str) -> list[Markup]:
        return markup_of(text, self._context) if _MAY_BE_MARKUP.search(text) else []

    def _opens_no_block(self, text: str) -> bool:
        if not self._opens_a_line or not _MAY_OPEN_A_BLOCK.search(text):
            return True
        apart = self._context._replace(definitions={})
        new, old = ([token.type for token in blocks_of(each, apart)] for each in (text, self._text))
        return new in (old, ["paragraph_open", "inline", "paragraph_close"])

    def _slot(self, items: Marked) -> Slot:
        spelt = Spelt(items, _AS_THE_SOURCE)
        return Slot(spelt.text, spelt.write, nested_in(items, self._nested))

    def _with_care(self, text: Marked, care: _Care) -> Marked:
        items: list[str | Span] = []
        for item in text:
            least, written = self._careful.get(item, (None, ""))
            if least and care >= least:
                items.append(kept(written))
            elif isinstance(item, str) and care >= _Care.ESCAPED:
                items.append(kept(_ESCAPED.sub(r"\\\g<0>", item)))
            else:
                items.append(item)
        return tuple(items)

    def _items(self) -> Iterator[str | Span]:
        """Inline HTML may keep what it encloses, so then everything passes through its tokenizer."""
        if all(each.kind != "html_inline" for each in self._markup):
            return (item for item in self._pieces() if not isinstance(item, Markup))
        tokenizer, tokens, own = Tokenizer(self._context.name), list[Token](), dict[int, Span]()
        for item in self._pieces():
            tokenizer.found.clear()
            if isinstance(item, Markup):
                tokenizer.feed(written := self._text[item.start : item.end])
                tokenizer.reset()
            else:
                written = item if isinstance(item, str) else item.target
            if not tokenizer.found:
                tokenizer.handle_data(written)
            if isinstance(item, Span):
                own[len(tokens)] = item
            tokens.append(tokenizer.found[0][1]._replace(written=written))
        return html_text.inline_items(tokens, self._context.languages, self._nested, own)

    def _pieces(self) -> Iterator[str | Span | Markup]:
        """Text, spans, and HTML tags."""
        place = 0
        for markup in self._markup:
            yield from _with_kept(self._text[place : markup.start])
            yield markup if markup.kind == "html_inline" else self._span(markup)
            place = markup.end
        yield from _with_kept(self._text[place:])

    def _span(self, markup: Markup) -> Span:
        written, label = self._text[markup.start : markup.end], self._text[markup.label_start : markup.label_end]
        name, _, side = markup.kind.partition("_")
        is_named_by_its_text = self._text[markup.label_end : markup.end] in ("]", "][]")
        if name == "image":
            ending = self._text[markup.label_end : markup.end]

            def finish(text: str) -> str:
                return f"![{text}][{label}]" if is_named_by_its_text and text != label else f"![{text}{ending}"

            self._nested[span := between(written)] = Template([Inline(label, self._context)], finish)
        elif name in _HTML:
            span = enclosing(written, opens=side == "open")
            self._careful[span] = _Care.HTML_EMPHASIS, f"<{'/' * (side == 'close')}{_HTML[name]}>"
        elif markup.kind == "link_close" and is_named_by_its_text:
            span = enclosing(written, opens=False)._replace(source=f"][{label}]")
            self._careful[span] = _Care.NAMED_LINKS, span.source
        else:
            span = enclosing(written, opens=side == "open") if name == "link" else kept(written)
        return span


def _with_kept(text: str) -> Iterator[str | Span]:
    """A bare address is markup too, since an escape in it would break it."""
    for item in marked(text, _KEPT, lambda match: between(match[0], closes=True) if match["note"] else kept(match[0])):
        if isinstance(item, str) and _ADDRESS.search(item):
            found = ((start, end, kept(span.source)) for start, end, span in verbatim.find(item))
            yield from Masked(item).cut(each for each in found if _ADDRESS.search(each[2].source)).items()
        else:
            yield item


def _shape(markup: Sequence[Markup]) -> list[tuple[str, str, int]]:
    """Each piece with its depth. Their order may change."""
    depths = accumulate(each.kind.endswith("_open") - each.kind.endswith("_close") for each in markup)
    return sorted(
        (each.kind, each.address, depth if each.kind.endswith(("_open", "_close")) else 0)
        for each, depth in zip(markup, depths, strict=True)
    )
