"""SubRip subtitles (.srt)."""

import re

from nmtx.formats.documents.cues import Subtitles, not_subtitles
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Template

_TIMES = re.compile(r"\s*-?[0-9]+:[0-9]+(?:[.,:][0-9]+){1,2}\s*-+>")
# Players also take tags in braces, MicroDVD's {y:i}, and SubStation's overrides and spaces.
_TAG = re.compile(r"</?[A-Za-z][^<>]{0,1000}>|\{(?:\\[^{}]{0,1000}|/?[biusBIUS]|[A-Za-z]:[^{}]{0,50})\}|\\[hN]")


def extract(source: Source) -> Template:
    """Real files lack blank lines or have too many, so all is text but times, and a number just before them."""
    lines = source.lines()
    is_times = [bool(_TIMES.match(row)) for row in lines.rows]
    if not any(is_times) and any(map(str.strip, lines.rows)):
        raise not_subtitles(source, "no line of times, such as 00:00:01,000 --> 00:00:02,000")
    is_text, begun = [], False
    for row, times, before_times in zip(lines.rows, is_times, [*is_times[1:], False], strict=True):
        begun |= times
        is_text.append(begun and bool(row.strip()) and not times and not (before_times and row.strip().isdigit()))
    return Subtitles(source, _TAG).of_lines(lines, is_text)
