"""Model families. Each owns how its text is normalised and tokenised, how spans are protected, and its int8 scales."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from nmtx.families.family import Family
from nmtx.families.marian import Marian
from nmtx.families.native import Native

__all__ = ["MARIAN", "NATIVE", "Family", "FamilyByName", "from_format_1"]

NATIVE, MARIAN = Native(), Marian()


def _by_name(value: object) -> Family:
    for family in (NATIVE, MARIAN):
        if value == family.name or isinstance(value, type(family)):
            return family
    raise ValueError("is not a known model family")


FamilyByName = Annotated[Family, PlainValidator(_by_name), PlainSerializer(lambda family: family.name)]


def from_format_1(values: dict[str, Any]) -> dict[str, Any]:
    """The settings of a model or a corpus in format 2. Format 1 told Marian's family by `as_typed` on each language."""
    if values.get("format", 1) != 1 or not isinstance(sides := values.get("languages"), dict):
        return values
    as_typed = [side.pop("as_typed", False) for side in sides.values() if isinstance(side, dict)]
    return values | {"format": 2, "family": (MARIAN if any(as_typed) else NATIVE).name}
