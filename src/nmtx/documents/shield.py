"""Carrying a format's own tags and placeholders through translation, dressed as spans that nmtx protects."""

import re
from collections.abc import Callable

from nmtx.text.spans import Span
from nmtx.text.tokens import Kind

Translate = Callable[[str], str]
Edited = list[str | None]  # For each line, what replaces it: perhaps several lines, or None.
_DRESSED = re.compile(r"</?nmtx([0-9]+)>|\{nmtx([0-9]+)\}")
_LETTER = re.compile(r"[^\W\d_]")


def shielded(text: str, pattern: re.Pattern[str], kind: Kind, translate: Translate) -> str:
    """Translate `text` around the matches of `pattern`. They keep their order, unless the group `named` matched."""
    if not _LETTER.search(pattern.sub("", text)):
        return text
    kept: list[re.Match[str]] = []

    def dress(match: re.Match[str]) -> str:
        kept.append(match)
        name = f"nmtx{len(kept) - 1}"
        if kind is not Kind.MARK:
            return f"{{{name}}}"
        return f"</{name}>" if Span(kind, match[0], match[0]).closes else f"<{name}>"

    body = text.strip()
    translation = translate(re.sub(f"{pattern.pattern}|{_DRESSED.pattern}", dress, body)) or body
    in_order = iter([match for match in kept if match.lastgroup != "named"])

    def undress(dressed: re.Match[str]) -> str:
        match = kept[int(dressed[1] or dressed[2])]
        return (match if match.lastgroup == "named" else next(in_order))[0]

    return text.replace(body, _DRESSED.sub(undress, translation) if kept else translation, 1)
