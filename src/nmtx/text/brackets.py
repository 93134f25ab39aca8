"""Quotes and brackets that lack their partner."""

import re

_CLOSERS = {"(": ")", "[": "]", "【": "】", "《": "》", "「": "」", "『": "』", "“": "”", "„": "“", '"': '"'}
_NARROW = {"（": "(", "）": ")"}
_MARK = re.compile(f"[{re.escape(''.join([*_CLOSERS, *_CLOSERS.values(), *_NARROW]))}]")


def without_unpaired(translation: str, source: str) -> str:
    """A small model often writes half of a pair. That is right only where the source has half of one too."""
    if not (places := _unpaired(translation)) or _unpaired(source):
        return translation
    return "".join(character for place, character in enumerate(translation) if place not in places)


def _unpaired(text: str) -> set[int]:
    stray, opened = set(), dict[str, list[int]]()  # By the mark that would close them.
    for match in _MARK.finditer(text):
        mark = _NARROW.get(match[0], match[0])
        if opened.get(mark):
            opened[mark].pop()
        elif mark in _CLOSERS:
            opened.setdefault(_CLOSERS[mark], []).append(match.start())
        else:
            stray.add(match.start())
    return stray.union(*opened.values())
