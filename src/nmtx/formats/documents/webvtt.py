"""WebVTT subtitles (.vtt)."""

import re

from nmtx.formats.documents.cues import Subtitles, not_subtitles
from nmtx.formats.documents.source import Source
from nmtx.formats.documents.template import Template

# Ruby text is a reading, not speech. Its end tag may be left out.
_TAG = re.compile(r"<rt(?:\.[^<>]{0,100})?>[^<>]{0,1000}(?:</rt>)?|<[^<>\s][^<>]{0,1000}>")
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")


def extract(source: Source) -> Template:
    lines = source.lines()
    is_text: list[bool] = []
    in_cue = False
    for row in lines.rows:
        # Automatic captions open a cue with a line of one space. After text, such a line was meant as empty.
        in_cue = "-->" in row or (in_cue and bool(row.strip() or (row and not is_text[-1])))
        is_text.append(in_cue and bool(row.strip()) and "-->" not in row)
    has_header = "".join(lines.rows[:9]).lstrip().startswith("WEBVTT")
    if not any(is_text) and not has_header and any(map(str.strip, lines.rows)):
        raise not_subtitles(source, "neither a WEBVTT line nor a cue")
    return Subtitles(source, _TAG, _escape).of_lines(lines, is_text)


def _escape(text: str) -> str:
    return _BARE_AMPERSAND.sub("&amp;", text).replace("-->", "--&gt;").replace("<", "&lt;")
