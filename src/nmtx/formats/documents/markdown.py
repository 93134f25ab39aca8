"""Markdown, as GitHub reads it: CommonMark with tables, footnotes and maths, after any front matter."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from html import escape
from itertools import accumulate, pairwise
from urllib.parse import unquote

from markdown_it.token import Token

from nmtx import limits
from nmtx.formats.documents import html_text
from nmtx.formats.documents.markdown_inline import Inline
from nmtx.formats.documents.markdown_parser import Context, blocks_of
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Edit, Part, Template, edited
from nmtx.formats.lines import too_deep

_END = r"(?:\r\n?+|\n)"
_FRONT_MATTER = re.compile(
    rf"\ufeff?(?:(---|\+\+\+)[ \t]*{_END}(?![ \t]*{_END})(?:[^\r\n]*+{_END})*?(?:\1|\.\.\.)[ \t]*(?:{_END}|\Z))?"
)
_FRAGMENT = re.compile(r"""(?:\]\(|\]: *|href=["'])<?[^\s#()<>"']{0,500}+#([^\s()<>"']{1,500})""")
_OWN_ID = re.compile(r"(?<!\s)\s*+\{:? *#[^{}]{1,200}\}$")
_NOT_SHOWN = re.compile(r"<[^<>]*>|\]\([^()]*\)|&#?\w+;|[\W_]")


def extract(source: Source) -> Template:
    whole = source.read()
    opening = _FRONT_MATTER.match(whole)
    assert opening
    text = whole[opening.end() :]
    parts = re.split(f"({_END})", text.replace("\0", "\ufffd"))  # As the parser does.
    rows, starts = parts[::2], list(accumulate(map(len, parts), initial=0))[::2]
    context = Context(source.name, source.tags, {})
    tokens, anchors = blocks_of("\n".join(rows), context), _Anchors([*source.linked, *fragments(text)])
    edits, cell_ends = list[Edit](), defaultdict[int, int](int)
    for before, token in zip([Token("", "", 0), *tokens], tokens, strict=False):
        first = token.map[0] if token.map else 0
        if token.level >= limits.MARKDOWN_NESTING:
            raise too_deep(f"{source.name}, line {opening[0].count(chr(10)) + first + 1}", limits.MARKDOWN_NESTING)
        if token.type not in ("inline", "html_block") or not token.content:
            continue
        is_heading = before.type == "heading_open"
        content = _OWN_ID.sub("", token.content) if is_heading else token.content.removesuffix("\n")
        if before.type in ("th_open", "td_open"):
            content = content.replace("|", "\\|")
            place = rows[first].index(content, cell_ends[first])
            places, cell_ends[first] = [(place, content)], place + len(content)
        elif is_heading and before.markup[0] == "#":
            places = [(rows[first].index(content, rows[first].index(before.markup) + len(before.markup)), content)]
        else:
            places = list(_places(content, rows[first : first + content.count("\n") + 1]))
        spans = [
            (starts[row] + place, starts[row] + place + len(line)) for row, (place, line) in enumerate(places, first)
        ]
        content = "\n".join(text[start:end] for start, end in spans)
        part: Part
        if token.type == "html_block":
            part = html_text.template(content, source.name, source.tags)
        else:
            part = Inline(content, context, opens_a_line=before.type == "paragraph_open" or before.markup in ("=", "-"))
        if is_heading:
            part = Template([part], partial(_heading, was=content, fragments=anchors.of(content)))
        breaks = [text[end:start] for (_, end), (start, _) in pairwise(spans)]
        edits.append((spans[0][0], spans[-1][1], Template([part], partial(_with_breaks, breaks=breaks))))
    return Template([opening[0], edited(text, edits)])


def fragments(text: str) -> Iterator[str]:
    """What follows the # in each link."""
    return map(unquote, _FRAGMENT.findall(text))


def _places(content: str, rows: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Where each line stands in its row, after the marks of quotes and lists. A tab may have become spaces."""
    for line, row in zip(content.split("\n"), rows, strict=True):
        line = line if line in row else line.lstrip(" ")
        yield row.rindex(line), line


def _with_breaks(text: str, breaks: Sequence[str]) -> str:
    return "".join(map(str.__add__, ["", *breaks], text.split("\n")))


class _Anchors:
    """Sites differ in how they make an address from a heading, but all keep its letters and digits."""

    def __init__(self, linked: Iterable[str]) -> None:
        self._linked, self._seen = defaultdict[str, set[str]](set), Counter[str]()
        for fragment in linked:
            self._linked[_letters(fragment)].add(fragment)

    def of(self, heading: str) -> list[str]:
        """The fragments that lead to the next heading. One that repeats an earlier heading has a number."""
        letters = _letters(heading)
        self._seen[letters] += 1
        return sorted(self._linked[f"{letters}{self._seen[letters] - 1 or ''}"])


def _letters(text: str) -> str:
    return _NOT_SHOWN.sub("", text).lower()


def _heading(text: str, was: str, fragments: Sequence[str]) -> str:
    """If its address has changed, it gets an anchor for each link to it."""
    if not re.search(r"\s#+$", was):
        text = re.sub(r"(?<=\s)#+$", r"\\\g<0>", text)
    return "".join(f'<a id="{escape(each)}"></a>' for each in fragments if _letters(text) != _letters(was)) + text
