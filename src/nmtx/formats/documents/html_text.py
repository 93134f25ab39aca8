"""HTML, also where it stands in an EPUB or in Markdown."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from nmtx.formats.documents import xml_text
from nmtx.formats.documents.escaping import Escaping, between, enclosing, kept
from nmtx.formats.documents.html_tokens import INLINE, Token, tokens_of
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Edit, Part, Template, edited, has_words
from nmtx.protect.spans import Span, as_string
from nmtx.text.language_codes import may_be_same
from nmtx.text.languages import UNDETERMINED

_TRANSLATED = ("title", "alt", "placeholder")
_NO_BREAK = r"&(?:nbsp|ensp|emsp|thinsp|#160|#[xX][Aa]0);"
_SPACE = re.compile(rf"(?! (?![ \t\r\n\f]|{_NO_BREAK}))(?:[ \t\r\n\f]|{_NO_BREAK})++")
_UNSAFE = r"<(?=[A-Za-z/!?])|&(?=#?\w+;)|(?<=]])>"


def read_reference(written: str) -> str:
    return " " if _SPACE.fullmatch(written) else html.unescape(written)


_TEXT = Escaping(
    re.compile(rf"{_SPACE.pattern}|&#?\w+;|&(?:#[0-9]+|amp|lt|gt|quot|nbsp|copy|reg)(?![\w=])"),
    read_reference,
    xml_text.escape,
    re.compile(f"[&<>{xml_text.FORBIDDEN}]"),
    re.compile(_UNSAFE),
)
_IN_QUOTES = {quote: _TEXT._replace(unsafe=re.compile(rf"{quote}|&(?=#?\w+;)")) for quote in "\"'"}


def extract(source: Source) -> Template:
    return template(source.read(declares_encoding=True), source.name, source.tags)


def template(text: str, name: str, languages: tuple[str, str]) -> Template:
    parts: list[str | Part] = []
    for is_inline, group in groupby(tokens_of(text, name), key=lambda token: token.is_inline):
        if not is_inline:
            parts += [tag(token, languages) for token in group]
            continue
        for tokens in _apart_between_links(list(group)):
            nested: dict[Span, Part] = {}
            items = list(inline_items(tokens, languages, nested, {}))
            parts.append(_TEXT.template(items, nested) if nested or has_words(items) else as_string(items))
    return Template(parts)


def inline_items(
    tokens: Sequence[Token], languages: tuple[str, str], nested: dict[Span, Part], known: Mapping[int, Span]
) -> Iterator[str | Span]:
    """Text as it is written, and a span for each tag and for all that is kept. Attributes are added to `nested`.

    `known` has the spans of tokens that are another format's markup, by their numbers.
    """
    for is_kept, group in groupby(enumerate(tokens), key=lambda each: each[1].is_kept):
        if is_kept:
            run = [token for _, token in group]
            written = "".join(token.written for token in run)
            yield between(written, closes=True) if run[0].name in ("rt", "rp") else kept(written)
            continue
        for number, token in group:
            if token.kind == "text":
                yield known.get(number, token.written)
                continue
            is_paired = token.kind in ("start", "end") and token.name in INLINE
            span = enclosing(token.written, token.kind == "start") if is_paired else between(token.written)
            if not isinstance(part := tag(token, languages), str):
                nested[span] = part
            yield span


def tag(token: Token, languages: tuple[str, str]) -> str | Template:
    text, edits = token.written, list[Edit]()
    if token.name == "meta" or text.startswith("<?xml"):
        edits += xml_text.declared_as_utf8(text, 0, len(text))
    for match in xml_text.ATTRIBUTE.finditer(text) if token.kind in ("start", "empty") and not token.is_kept else ():
        name, quote = match["name"].lower(), match["value"][:1] if match["value"][:1] in _IN_QUOTES else ""
        start, end = match.start("value") + len(quote), match.end("value") - len(quote)
        if name in _TRANSLATED and token.name != "link":
            value = _IN_QUOTES[quote or '"'].template([text[start:end]])
            edits.append((start, end, value if quote else Template([value], _quoted_if_needed)))
        elif name in ("lang", "xml:lang") and (token.name == "html" or may_be_same(text[start:end], languages[0])):
            edits += [(start, end, languages[1])] * (languages[1] != UNDETERMINED)
    return edited(text, edits) if edits else text


def _quoted_if_needed(value: str) -> str:
    return f'"{value}"' if re.search(r"[\s'=`]", value) else value


def _apart_between_links(tokens: list[Token]) -> Iterator[list[Token]]:
    """Links with no words between them are the items of a menu, and not a sentence."""
    start, after_link = 0, None
    for place, token in enumerate(tokens):
        if token.name == "a" and token.kind == "end":
            after_link = place + 1
        elif token.name == "a" and after_link is not None:
            yield from (tokens[start:after_link], tokens[after_link:place])
            start, after_link = place, None
        elif token.kind == "text" and re.search(r"\w|[,.，、。：；！？]", html.unescape(token.written)):
            after_link = None
    yield tokens[start:]
