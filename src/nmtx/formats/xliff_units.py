"""What XLIFF 1.2 and 2 say about a unit of text."""

from nmtx.formats.xml_elements import Element

UNITS = ("trans-unit", "segment")  # In 1.2 and in 2.
NATIVE_CODE = frozenset({"ph", "bpt", "ept", "it", "ut"})  # They hold the original format's markup. So do TMX's.
FOR_REVIEW = {
    "trans-unit": {"state": "needs-review-translation"},  # On its target.
    "segment": {"state": "translated", "subState": "nmtx:needs-review"},
}


def languages_of(element: Element) -> tuple[str, str]:
    """As a file or the root names them. Empty if it does not."""
    get = element.attributes.get
    return get("source-language") or get("srcLang", ""), get("target-language") or get("trgLang", "")


def checked_target(unit: Element) -> Element | None:
    """Its translation, unless that is missing or marked as unfinished."""
    if not (target := unit.child("target")) or not target.text().strip():
        return None
    state = unit.attributes.get("subState", "").partition(":")[2] or (target.attributes | unit.attributes).get("state")
    is_unfinished = state and (state in ("new", "initial") or state.startswith("needs-"))
    return None if is_unfinished and unit.attributes.get("approved") != "yes" else target


def segments_of(side: Element) -> list[Element]:
    """Those that a translation tool has cut a source or a target into, in version 1.2."""
    return [each for each in side.find("mrk") if each.attributes.get("mtype") == "seg"]
