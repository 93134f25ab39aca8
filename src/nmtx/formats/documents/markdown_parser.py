"""markdown-it, set up to say where each piece of inline markup stands, which it does not by itself."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from markdown_it import MarkdownIt, rules_inline
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.dollarmath.index import math_inline_dollar
from mdit_py_plugins.footnote import footnote_plugin

from nmtx import limits

_BOX = re.compile(
    r'(?:(?:!!!|\?\?\?\+?) ?[a-z][a-z -]*+|===[!+]? (?="))(?:"(?P<quoted>.*)")? *'
    r"|:::++ *+[a-z-]*+ *+(?:\{.*\}|\[?(?P<bare>.*?)\]?)"
)
_PAIRED = ("em", "strong", "s")


class Context(NamedTuple):
    name: str
    languages: tuple[str, str]
    definitions: dict[str, Any]  # Of links. The parser fills it.


class Markup(NamedTuple):
    start: int
    end: int
    kind: str  # The parser's name for it.
    label_end: int = 0  # For a link's end or an image: where its text ends.
    label_start: int = 0
    address: str = ""


def blocks_of(text: str, context: Context) -> list[Token]:
    tokens: list[Token] = []
    _PARSER.block.parse(text, _PARSER, context.definitions, tokens)
    return tokens


def markup_of(text: str, context: Context) -> list[Markup]:
    tokens = _PARSER.inline.parse(text, _PARSER, context.definitions, [])
    return [markup for token in tokens for markup in _markup(token)]


def _markup(token: Token) -> Iterator[Markup]:
    if token.tag in _PAIRED:
        place = token.meta["place"] - (token.type == "strong_open")  # The parser keeps the inner of its two marks.
        yield Markup(place, place + len(token.markup), token.type)
    elif markup := token.meta.get("markup"):
        yield markup


def _placing(name: str, rule: RuleFuncInlineType) -> RuleFuncInlineType:
    def placed(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens) + bool(state.pending)
        if not rule(state, silent):
            return False
        if silent or not (tokens := state.tokens[count:]):
            return True
        if name in ("emphasis", "strikethrough"):
            for token in tokens:
                token.meta["place"], start = start, start + len(token.content)
        elif name in ("link", "image"):
            opened = start + (name == "image")
            label = state.md.helpers.parseLinkLabel(state, opened), opened + 1
            tokens[0].meta["markup"] = Markup(start, start + 1, "link_open", address=str(tokens[0].attrs.get("href")))
            tokens[-1].meta["markup"] = Markup(
                start if name == "image" else label[0], state.pos, tokens[-1].type, *label
            )
        else:
            tokens[0].meta["markup"] = Markup(start, state.pos, name)
        return True

    return placed


def _box(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """The marker line of an admonition, a tab or a container. MkDocs indents what belongs to it."""
    marker = _BOX.fullmatch(state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line])
    if not marker or state.is_code_block(line) or silent:
        return bool(marker) and not state.is_code_block(line)
    state.push("box_open", "", 1)
    title = state.push("inline", "", 0)
    title.content, title.map, state.line = marker["quoted"] or marker["bare"] or "", [line, line + 1], line + 1
    if not marker[0].startswith(":"):
        state.blkIndent += 4
        state.md.block.tokenize(state, line + 1, end)
        state.blkIndent -= 4
    state.push("box_close", "", -1)
    return True


def _new_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": limits.MARKDOWN_NESTING + 2}).enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin).use(footnote_plugin, inline=False, move_to_end=False).disable("footnote_ref")
    parser.block.ruler.before("table", "box", _box, {"alt": ["paragraph"]})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # Nothing is rendered.
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    for name, rule in {
        "math_inline": math_inline_dollar(allow_space=False, allow_digits=False, allow_double=True),
        "backticks": rules_inline.backtick,
        "strikethrough": rules_inline.strikethrough.tokenize,
        "emphasis": rules_inline.emphasis.tokenize,
        "link": rules_inline.link,
        "image": rules_inline.image,
        "autolink": rules_inline.autolink,
        "html_inline": rules_inline.html_inline,
    }.items():
        parser.inline.ruler.at(name, _placing(name, rule))
    return parser


_PARSER = _new_parser()
