"""Carrying a format's own tags and placeholders through translation, dressed as spans that nmtx protects."""

import re
from collections.abc import Callable
from itertools import pairwise

from nmtx.text.languages import LETTER
from nmtx.text.spans import Span
from nmtx.text.tokens import Kind

Translate = Callable[[str], str]
Edited = list[str | None]  # For each line, what replaces it: perhaps several lines, or None.
DRESSED = re.compile(r"</?nmtx([0-9]+)>|\{nmtx([0-9]+)\}")


def shielded(text: str, pattern: re.Pattern[str], kind: Kind, translate: Translate) -> str:
    """Translate `text` around the matches of `pattern`. They keep their order, unless the group `named` matched."""
    if not LETTER.search(pattern.sub("", text)):
        return text
    kept: list[re.Match[str]] = []

    def dress(match: re.Match[str]) -> str:
        kept.append(match)
        name = f"nmtx{len(kept) - 1}"
        if kind is not Kind.MARK:
            return f"{{{name}}}"
        return f"</{name}>" if Span(kind, match[0], match[0]).closes else f"<{name}>"

    def nameless(text: str) -> list[re.Match[str]]:
        return [each for each in DRESSED.finditer(text) if kept[int(each[1] or each[2])].lastgroup != "named"]

    body = text.strip()
    dressed = re.sub(f"{pattern.pattern}|{DRESSED.pattern}", dress, body)
    translation = translate(dressed) or dressed
    if not kept:
        return text.replace(body, translation, 1)
    if kind is not Kind.MARK and len(fixed := nameless(dressed)) > 1:
        # Arguments are filled in by order. If the model moved them, each is translated with the words before it.
        cuts = [0, *(each.end() for each in fixed[:-1]), len(dressed)]
        stiff = " ".join(translate(dressed[start:end]) for start, end in pairwise(cuts))
        if [each[0] for each in nameless(translation)] != [each[0] for each in fixed]:
            translation = stiff
    return text.replace(body, DRESSED.sub(lambda each: kept[int(each[1] or each[2])][0], translation), 1)
