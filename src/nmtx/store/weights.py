"""The arrays in a model's weights file. docs/formats.md describes them."""

import numpy as np

from nmtx.system.tensors import Arrays
from nmtx.text.shortlist import Shortlist
from nmtx.text.tokens import FIRST_ORDINARY

_SHORTLIST = [f"shortlist.{field}" for field in Shortlist._fields]
_SCALES = ".scales"


def with_shortlist(weights: Arrays, shortlist: Shortlist | None) -> Arrays:
    return weights | dict(zip(_SHORTLIST, shortlist or (), strict=False))


def shortlist_in(stored: Arrays, sources: int, targets: int) -> Shortlist | None:
    """Raises ValueError if it does not suit vocabularies of these sizes."""
    if stored.keys().isdisjoint(_SHORTLIST):
        return None
    common, partners = (stored.get(name, np.zeros(0)) for name in _SHORTLIST)
    are_ids = all(each.dtype == np.int32 and ((each >= 0) & (each < targets)).all() for each in (common, partners))
    has_controls = np.array_equal(common[:FIRST_ORDINARY], range(FIRST_ORDINARY)) and len(common) > FIRST_ORDINARY
    if not (are_ids and has_controls and partners.shape[:-1] == (sources,)):
        raise ValueError("its shortlist does not match the vocabularies")
    return Shortlist(common, partners)


def in_8_bits(weights: Arrays) -> Arrays:
    """Each matrix as whole numbers, with a scale for each row."""
    stored = dict(weights)
    for name, matrix in weights.items():
        if matrix.ndim == 2:
            scales = (np.abs(matrix).max(axis=1, keepdims=True).clip(1e-12) / 127).astype(np.float32)
            stored |= {name: (matrix / scales).round().astype(np.int8), name + _SCALES: scales}
    return stored


def weights_in(stored: Arrays) -> Arrays:
    """As floats. Raises ValueError if scales do not fit their matrix."""
    return {
        name: array * stored[name + _SCALES] if name + _SCALES in stored else array
        for name, array in stored.items()
        if name not in _SHORTLIST and not name.endswith(_SCALES)
    }
