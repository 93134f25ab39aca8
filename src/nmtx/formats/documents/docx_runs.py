"""The runs of text in a Word document, how each looks, and what stands between them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from nmtx.formats.xml_elements import Element

Look = frozenset[tuple[object, ...]]
Between = Literal["", "mark", "note", "word"]

# Word starts a new run for these, though the text looks the same.
_UNSEEN = {"lang", "noProof", "szCs", "bCs", "iCs", "kern", "rPrChange", "webHidden", "snapToGrid"}
_BREAKS = {"br", "cr", "tab", "ptab"}
_BETWEEN: dict[str, Between] = {
    **dict.fromkeys(["footnoteReference", "endnoteReference"], "note"),
    **dict.fromkeys(["drawing", "pict", "AlternateContent", "noBreakHyphen"], "mark"),
    **dict.fromkeys(["oMath", "object", "sym"], "word"),
}
_WRAPPERS = {"hyperlink", "ins", "moveTo", "sdtContent", "fldSimple"}
_PASSED_OVER = {"pPr", "rPr", "del", "moveFrom", "rt", "sdtPr"}
_CODE_STYLES = {"SourceCode", "VerbatimChar", "HTMLCode", "HTMLPreformatted", "SourceText", "Code"}
_FIELDS_WITH_TEXT = ("HYPERLINK", "TOC")  # What any other field shows is computed.


class Run(NamedTuple):
    element: Element  # Its `w:t`.
    look: Look
    after: Between  # What stands between it and the run before.


def sentences_of(root: Element) -> list[list[Run]]:
    """The runs of each paragraph, parted at tabs and line breaks."""
    walk = _Walk(root.prefix)
    walk.inside(root, frozenset())
    return [runs for runs in walk.found if runs]


class _Walk:
    def __init__(self, prefix: str) -> None:
        self.found: list[list[Run]] = []
        self._prefix, self._runs = prefix, list[Run]()
        self._after: Between = ""
        self._fields: list[str] = []  # The instruction of each open field. One may span paragraphs.

    def inside(self, parent: Element, look: Look) -> None:
        for element in parent.children:
            name = element.name if element.prefix == self._prefix or element.name in _BETWEEN else ""
            if name in ("p", "r") and _is_code(element):
                self._after = "word" if name == "r" else self._after
            elif name == "p":
                outer = self._runs, self._after  # A text box stands inside another paragraph.
                self._begin()
                self.inside(element, frozenset())
                self._runs, self._after = outer
            elif name == "t":
                self._text(element, look)
            elif name in _BREAKS:
                self._begin()
            elif name == "fldChar":
                kind = element.attributes.get(f"{self._prefix}:fldCharType")
                self._fields = [*self._fields, ""] if kind == "begin" else self._fields[: -1 if kind == "end" else None]
            elif name == "instrText" and self._fields:
                self._fields[-1] += element.text()
            elif name == "fldSimple" and not _shows_text(element.attributes.get(f"{self._prefix}:instr", "")):
                self._after = "word"
            elif name not in _PASSED_OVER:
                self._after = max(self._after, _BETWEEN.get(name, ""))
                own = _look_of(element) if name == "r" else [(name, element.start)] * (name in _WRAPPERS)
                self.inside(element, look.union(own))

    def _begin(self) -> None:
        self._runs, self._after = [], ""
        self.found.append(self._runs)

    def _text(self, element: Element, look: Look) -> None:
        if not all(map(_shows_text, self._fields)):
            self._after = "word"
        elif element.content:
            self._runs.append(Run(element, look.union((each,) for each in self._fields), self._after))
            self._after = ""


def _is_code(element: Element) -> bool:
    properties = element.child(f"{element.name}Pr")
    style = properties and properties.child(f"{element.name}Style")
    return bool(style and _CODE_STYLES.intersection(style.attributes.values()))


def _shows_text(instruction: str) -> bool:
    return instruction.strip().upper().startswith(_FIELDS_WITH_TEXT)


def _look_of(run: Element) -> Iterator[tuple[object, ...]]:
    for each in properties.children if (properties := run.child("rPr")) else ():
        values = {name.rpartition(":")[2]: value for name, value in each.attributes.items()}
        if each.name == "rFonts":
            yield from ((each.name, values[name]) for name in ("ascii",) if name in values)
        elif each.name not in _UNSEEN:
            yield each.name, *sorted(values.items())
