"""SubStation Alpha subtitles (.ass, .ssa)."""

import re

from nmtx.errors import NmtxError
from nmtx.formats.documents.cues import Cue, Subtitles, not_subtitles
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Template

# From {\p1} to the next {\p0} is a drawing, whatever other overrides stand in it.
_DRAWING = r"\{(?=[^{}]*\\p[1-9])[^{}]*\}(?:[^{]|\{(?![^{}]*\\p0)[^{}]*\})*+"
_TAG = re.compile(rf"(?:{_DRAWING}|\{{[^{{}}]*\}}|\\h)+")
_BREAK = re.compile(r"(\\[Nn])(?![^{}]{0,1000}\})")


def extract(source: Source) -> Template:
    lines = source.lines()
    parts: list[str | Cue] = [lines.byte_order_mark]
    section, fields, has_events = "", 10, False
    for number, (row, end) in enumerate(zip(lines.rows, lines.ends, strict=True), start=1):
        kind, _, rest = row.strip().lower().partition(":")
        if re.fullmatch(r"\[[\w +]+\]", kind):
            section = kind
        elif section == "[events]" and kind == "format":
            fields = rest.count(",") + 1  # The text is always last, since it may hold commas.
        has_events |= section == "[events]" or kind == "dialogue"
        parts += [*(_dialogue(row, fields, f"{source.name}, line {number}") if kind == "dialogue" else [row]), end]
    if not has_events and any(map(str.strip, lines.rows)):
        raise not_subtitles(source, "no [Events] section")
    return Subtitles(source, _TAG, _escape).file(parts)


def _escape(text: str) -> str:
    """Text in braces would be hidden, and the format has no way to write them."""
    return re.sub(r"\{([^{}]*)\}", r"｛\1｝", text)


def _dialogue(row: str, fields: int, place: str) -> tuple[str, Cue]:
    *settings, text = row.split(",", fields - 1)
    if len(settings) < fields - 1:
        raise NmtxError(
            f"{place}: found {len(settings) + 1} fields, where the format has {fields}.",
            "give the line every field that the Format line of [Events] lists.",
        )
    parts = _BREAK.split(text)
    times, style_and_name = " ".join(settings[1:3]), ",".join(settings[3:5])
    return ",".join([*settings, ""]), Cue(parts[::2], parts[1::2], r"\N", times, style_and_name)
