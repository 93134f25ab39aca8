"""Where the spoken text is in SubRip, WebVTT and SubStation files."""

import re
from itertools import groupby

from nmtx.documents.cues import translate_cue
from nmtx.documents.shield import DRESSED, Edited, Translate
from nmtx.errors import NmtxError

_TIMES = re.compile(r"\s*-?[0-9]+:[0-9]+(?:[.,:][0-9]+){1,2}\s*-+>")
_SUBRIP_TAG = re.compile(r"</?[A-Za-z][^<>]{0,1000}>|\{\\[^{}]{0,1000}\}")
_WEBVTT_TAG = re.compile(r"<rt>[^<>]{0,1000}</rt>|<[^<>\s][^<>]{0,1000}>")  # Ruby text is a reading, not speech.
# Between {\p1} and {\p0} is a drawing.
_SUBSTATION_TAG = re.compile(r"(?:\{(?=[^{}]*\\p[1-9])[^{}]*\}[^{]*|\{[^{}]*\}|\\h)+")
_SUBSTATION_BREAK = re.compile(r"(\\[Nn])(?![^{}]{0,1000}\})")
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")


def subrip(lines: list[str], translate: Translate, name: str) -> Edited:
    """Real files lack blank lines or have too many, so all is text but times, and a number just before them."""
    is_times = [bool(_TIMES.match(line)) for line in lines]
    if not any(is_times) and any(map(str.strip, lines)):
        raise _not_subtitles(name, "no line of times, such as 00:00:01,000 --> 00:00:02,000")
    is_text, begun = [], False
    for line, times, before_times in zip(lines, is_times, [*is_times[1:], False], strict=True):
        begun |= times
        is_text.append(begun and bool(line.strip()) and not times and not (before_times and line.strip().isdigit()))
    return _with_cues(lines, is_text, _SUBRIP_TAG, translate)


def webvtt(lines: list[str], translate: Translate, name: str) -> Edited:
    is_text: list[bool] = []
    in_cue = False
    for line in lines:
        # Automatic captions open a cue with a line of one space. After text, such a line was meant as empty.
        in_cue = "-->" in line or (in_cue and bool(line.strip() or (line and not is_text[-1])))
        is_text.append(in_cue and bool(line.strip()) and "-->" not in line)
    if not any(is_text) and not "".join(lines[:9]).lstrip().startswith("WEBVTT") and any(map(str.strip, lines)):
        raise _not_subtitles(name, "neither a WEBVTT line nor a cue")

    def escaped(text: str) -> str:
        translation = _BARE_AMPERSAND.sub("&amp;", translate(text)).replace("-->", "--&gt;")
        return re.sub(f"(?!{DRESSED.pattern})<", "&lt;", translation)

    return _with_cues(lines, is_text, _WEBVTT_TAG, escaped)


def substation(lines: list[str], translate: Translate, name: str) -> Edited:
    edited: Edited = list(lines)
    section, fields, has_events = "", 10, False
    for number, line in enumerate(lines):
        kind, _, rest = line.strip().lower().partition(":")
        if re.fullmatch(r"\[[\w +]+\]", kind):
            section = kind
            has_events |= section == "[events]"
        elif section == "[events]" and kind == "format":
            fields = rest.count(",") + 1  # The text is always last, since it may hold commas.
        elif kind == "dialogue":
            *settings, text = line.split(",", fields - 1)
            if len(settings) < fields - 1:
                raise NmtxError(
                    f"{name}, line {number + 1}: found {len(settings) + 1} fields, where the format has {fields}.",
                    "give the line every field that the Format line of [Events] lists.",
                )
            parts = _SUBSTATION_BREAK.split(text)
            rows = zip(["", *parts[1::2]], translate_cue(parts[::2], _SUBSTATION_TAG, translate), strict=True)
            edited[number] = ",".join([*settings, "".join(joint + row for joint, row in rows if row is not None)])
            has_events = True
    if not has_events and any(map(str.strip, lines)):
        raise _not_subtitles(name, "no [Events] section")
    return edited


def _with_cues(lines: list[str], is_text: list[bool], tag: re.Pattern[str], translate: Translate) -> Edited:
    edited: Edited = []
    for spoken, group in groupby(zip(is_text, lines, strict=True), key=lambda pair: pair[0]):
        rows = [line for _, line in group]
        edited += translate_cue(rows, tag, translate) if spoken else rows
    return edited


def _not_subtitles(name: str, lack: str) -> NmtxError:
    return NmtxError(
        f"{name} is named as subtitles, but has {lack}.",
        "give it the suffix of its real format; to translate it line by line, pipe it in.",
    )
