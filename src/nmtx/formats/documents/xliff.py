"""XLIFF 1.2 and 2: empty targets are filled in and marked for review."""

import re
from collections.abc import Iterator

from nmtx.errors import NmtxError
from nmtx.formats import xml_elements
from nmtx.formats.documents.escaping import between, enclosing, kept
from nmtx.formats.documents.messages import Container, message_or_source
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Edit, Escape, Template, edited
from nmtx.formats.documents.xml_text import DATA, TEXT, Content, declared_as_utf8, with_attributes
from nmtx.formats.xliff_units import FOR_REVIEW, NATIVE_CODE, UNITS, checked_target, languages_of, segments_of
from nmtx.formats.xml_elements import Element
from nmtx.protect.spans import Span
from nmtx.text.language_codes import canonical, is_known
from nmtx.text.languages import is_cjk

_LAYOUT = re.compile(r"((?<![ \t])[ \t]*+(?:\r?\n|&#1[03];|&#x[AaDd];)\s*+)")
_OPENS, _CLOSES = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_STANDS_FOR_A_TAG = re.compile(r"""&lt;(/?)[A-Za-z]|id=["'](?:START|(CLOSE))_|ctype=["'](?:lb|image)""")


def extract(source: Source) -> Template:
    text = source.read(declares_encoding=True)
    root = xml_elements.parse(text, source.name)
    if root.name != "xliff":
        raise NmtxError(f"{source.name} is not XLIFF: it opens with <{root.name}>.", "give it its real suffix.")
    for element in (root, *root.find("file")):
        _check_languages(*languages_of(element), source)
    respell = source.script_for(next(filter(None, (languages_of(each)[1] for each in (root, *root.find("file")))), ""))
    edits = [edit for unit in _translatable(root) for edit in _filled(unit, text, respell)]
    for element in (root, *root.find("file")) if edits and is_known(source.languages[1]) else ():
        named_source, named_target = languages_of(element)
        name = "trgLang" if element is root else "target-language"
        # Version 2 needs it once there is a target. A template may name its source language twice.
        if named_source and (
            canonical(named_target) == canonical(named_source) or (element is root and not named_target)
        ):
            tag = with_attributes(text[element.start : element.inner_start], {name: source.tags[1]})
            edits.append((element.start, element.inner_start, tag))
    return edited(text, [*declared_as_utf8(text), *edits])


def checked_work(source: Source) -> set[tuple[str, ...]]:
    units = xml_elements.parse(source.read(declares_encoding=True), source.name).find(*UNITS)
    return {(unit.attributes.get("id", ""), target.text()) for unit in units if (target := checked_target(unit))}


def _check_languages(named_source: str, named_target: str, source: Source) -> None:
    """Tools write `en` by default, so a source's name is believed only where its script cannot tell."""
    named, model = (canonical(named_source), canonical(named_target)), source.languages
    differs = [is_known(one) and is_known(other) and one != other for one, other in zip(named, model, strict=True)]
    if (differs[0] and not is_cjk(model[0])) or (differs[1] and named[0] != named[1]):
        raise NmtxError(
            f"{source.name} is an XLIFF file for {' to '.join(filter(None, named))}, "
            f"but the model translates {' to '.join(model)}.",
            "name a model for those languages, or correct the languages that the file names.",
        )


def _translatable(element: Element, inherited: str = "yes") -> Iterator[Element]:
    for child in element.children:
        translate = child.attributes.get("translate", inherited)
        if child.name not in UNITS:
            yield from _translatable(child, translate)
        elif translate != "no":
            yield child


def _filled(unit: Element, text: str, respell: Escape) -> Iterator[Edit]:
    source, target = unit.child("seg-source") or unit.child("source"), unit.child("target")
    if not source or not source.text(without=NATIVE_CODE).strip():
        return
    if target and target.text(without=NATIVE_CODE).strip():
        state = (target.attributes | unit.attributes).get("state")
        if target.text() != source.text() or state not in ("new", "initial", "needs-translation"):
            return
    translation, name = _translation(source, text, respell), f"{source.prefix}:target".lstrip(":")
    if translation.left:
        yield source.end, source.end, Template([], left=translation.left)
        return
    tag = re.sub(r"\s*/>$", ">", text[target.start : target.inner_start]) if target else f"<{name}>"
    if unit.name == "segment":
        yield unit.start, unit.inner_start, with_attributes(text[unit.start : unit.inner_start], FOR_REVIEW[unit.name])
    else:
        tag = with_attributes(tag, FOR_REVIEW[unit.name])
        if unit.attributes.get("approved") == "yes":
            yield unit.start, unit.inner_start, with_attributes(text[unit.start : unit.inner_start], {"approved": "no"})
    if not target and source.attributes.get("xml:space") == "preserve":
        tag = with_attributes(tag, {"xml:space": "preserve"})
    before = text[unit.inner_start : source.start]
    indent = "" if target else before[len(before.rstrip()) :]
    start, end = (target.start, target.end) if target else (source.end, source.end)
    yield start, end, Template([indent, tag, translation, f"</{name}>"])


def _translation(source: Element, text: str, respell: Escape) -> Template:
    """A source that a translation tool has cut into segments is translated by those."""
    if segments := segments_of(source):
        offset = source.inner_start
        edits = [
            (each.inner_start - offset, each.inner_end - offset, _translation(each, text, respell)) for each in segments
        ]
        return edited(text[offset : source.inner_end], edits)
    content = Content(text, source, lambda element: _code(element, text), Container(_LAYOUT, DATA))
    return message_or_source(content.text, Container(_LAYOUT, TEXT, respell=respell), content.markup(), content.nested)


def _code(element: Element, text: str) -> Span | None:
    written, attributes = text[element.start : element.end], element.attributes
    if element.name in _OPENS + _CLOSES:
        return enclosing(written, opens=element.name in _OPENS)
    if element.name in ("x", "ph"):
        tag = _STANDS_FOR_A_TAG.search(written)
        return between(written, closes=bool(tag[1] or tag[2])) if tag else kept(written)
    if attributes.get("translate") == "no" or attributes.get("mtype") == "protected":
        return kept(written)
    return between(written) if element.name in NATIVE_CODE else None
