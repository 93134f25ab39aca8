"""What the subtitle formats share. A sentence over several rows or cues is translated whole, and shared out again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise

from nmtx.errors import NmtxError
from nmtx.formats.documents.cue_layout import SPEAKER, Layout
from nmtx.formats.documents.source import Lines, Source
from nmtx.formats.documents.template import Escape, Part, Slot, Template, escaped, marked, shares
from nmtx.protect import tags, verbatim
from nmtx.protect.spans import Marked, as_string
from nmtx.text.languages import HAN, KANA, LETTER, is_cjk

_CJK = f"[{HAN}{KANA}]"
_CJK_WRAP = re.compile(f"(?:{_CJK}|[，、,]){_CJK}")
# In place of a comma, and outside any tag.
_CJK_PAUSE = re.compile(f"(?<={_CJK}{{2}})[ \u3000]++(?={_CJK}{{2}})(?![^<>{{}}]{{0,200}}[>}}])")
_NEXT_SPEAKER = re.compile(r"((?<!\s)\s++[-–—]\s*+)(?![0-9])(?![^<>{}]{0,200}[>}])")
# More than a name on a row of its own: a word in lower case after another, or one that ends a sentence.
_SENTENCE = re.compile(r"[^\W\d_],? [^\W\d_A-Z]{2}|[^\W\d_A-Z][.?!…]+\s*$")
_TIME = re.compile(r"(?:([0-9]{1,4}):)?([0-9]{1,2}):([0-9]{1,2})[.,:]([0-9]{1,3})")
_MOST_ROWS, _MOST_CUES = 4, 4  # Of one sentence.
_LONGEST_PAUSE = 1.5  # Seconds, inside a sentence.


@dataclass(eq=False)
class Cue:
    rows: Sequence[str]
    breaks: Sequence[str]  # Between the rows.
    new_break: str
    times: str  # As written: its start, and then its end.
    voice: str = ""  # A sentence goes on only in the same.
    parts: list[Template] = field(default_factory=list)  # Each gives one row or more.


class Subtitles:
    def __init__(self, source: Source, tag: re.Pattern[str], escape: Escape = str) -> None:
        self._source, self._tag, self._escape, self._layout = source, tag, escape, Layout(tag)
        # What opens a line, such as a speaker, a place on the screen or a dash, must stay first.
        self._opening = re.compile(f"(?:{tag.pattern}|\\s|[-–—](?![0-9]))*")

    def of_lines(self, lines: Lines, is_text: Sequence[bool]) -> Template:
        """Each run of rows of text is a cue, after a row of times."""
        parts, times, end = list[str | Cue]([lines.byte_order_mark]), "", lines.ends[0] or "\n"
        for spoken, group in groupby(zip(is_text, lines.rows, lines.ends, strict=True), key=lambda each: each[0]):
            _, rows, ends = zip(*group, strict=True)
            parts += [Cue(rows, ends[:-1], end, times), ends[-1]] if spoken else map(str.__add__, rows, ends)
            times = rows[-1]
        return self.file(parts)

    def file(self, parts: Sequence[str | Cue]) -> Template:
        cues = [part for part in parts if isinstance(part, Cue)]
        ends = [self._spoken(cue.rows[-1])[-1:] for cue in cues]
        # Many Chinese subtitles have no full stops, and then a line's end is a sentence's.
        has_stops = ends.count("。") > len(ends) / 5
        pieces = [
            (cue, rows) for cue in cues if not self._is_bilingual(cue.rows) for rows in self._in_one_cue(cue, has_stops)
        ]
        sentences = [[piece] for piece in pieces[:1]]
        for before, after in pairwise(pieces):
            if len(sentences[-1]) < _MOST_CUES and self._goes_on(*before, *after, has_stops):
                sentences[-1].append(after)
            else:
                sentences.append([after])
        for sentence in sentences:
            for (cue, rows), part in zip(sentence, self._parts([rows for _, rows in sentence]), strict=True):
                cue.parts.append(Template([part], partial(self._in_rows, sources=rows)))
        return Template([part if isinstance(part, str) else self._template(part) for part in parts])

    def _template(self, cue: Cue) -> Template:
        if not cue.parts:
            return Template([_joined(cue.rows, cue)], left="cues that are already in both languages")
        return Template(cue.parts, partial(self._written, cue=cue))

    def _in_rows(self, text: str, sources: Sequence[str]) -> str:
        rows = filter(None, self._layout.shared_out(text, list(map(str.strip, sources)))) if sources[1:] else [text]
        return "".join(row + "\n" for row in rows)

    def _written(self, text: str, cue: Cue) -> str:
        rows = self._layout.wrapped(text.split("\n")[:-1], most_rows=max(2, len(cue.parts)))
        is_repeated = self._source.bilingual and rows != list(cue.rows) and LETTER.search(self._spoken(text))
        return _joined([*cue.rows, *rows] if is_repeated else rows, cue)

    def _spoken(self, row: str) -> str:
        return self._tag.sub("", row).strip()

    def _is_bilingual(self, rows: Sequence[str]) -> bool:
        """Only scripts can show this, so only between Chinese or Japanese and another language."""
        languages = self._source.languages
        if len(rows) < 2 or not any(map(is_cjk, languages)) or all(map(is_cjk, languages)):
            return False
        spoken = list(map(self._spoken, rows))
        others = [row for row in spoken if not re.search(_CJK, row)]
        is_dialogue = len(rows) == 2 and all(row.startswith(("-", "–", "—")) for row in spoken)
        has_sentence = any(_SENTENCE.search(verbatim.without(row)) for row in others)
        return len(others) < len(spoken) and has_sentence and not is_dialogue

    def _in_one_cue(self, cue: Cue, has_stops: bool) -> list[list[str]]:
        """Its rows, grouped by sentence."""
        spoken = list(map(self._spoken, cue.rows))
        has_stops |= spoken[-1].endswith("。")
        groups = [[cue.rows[0]]]
        for row, (before, after) in zip(cue.rows[1:], pairwise(spoken), strict=True):
            if len(groups[-1]) < _MOST_ROWS and _runs_on(before, after, has_stops):
                groups[-1].append(row)
            else:
                groups.append([row])
        return groups

    def _goes_on(self, cue: Cue, rows: list[str], following: Cue, next_rows: list[str], has_stops: bool) -> bool:
        if cue is following or cue.voice != following.voice:
            return False
        before, after = self._spoken(rows[-1]), self._spoken(next_rows[0])
        if not _runs_on(before, after, has_stops or before.endswith(("，", "、"))):
            return False
        end, start = _seconds(cue.times)[1:2], _seconds(following.times)[:1]
        (_, words, _), (opening, next_words, _) = self._peeled(rows), self._peeled(next_rows)
        # A tag ends with its cue, so none may move to another.
        is_plain = not self._tag.search(words + next_words) and not _NEXT_SPEAKER.search(words + next_words)
        is_same_voice = "<v" not in opening or opening in rows[0]
        return bool(end and start) and -0.1 <= start[0] - end[0] <= _LONGEST_PAUSE and is_plain and is_same_voice

    def _peeled(self, rows: Sequence[str]) -> tuple[str, str, str]:
        """What opens them, their text, and the tags that end them."""
        text = _CJK_PAUSE.sub("，", rows[0]) if len(rows) == 1 else " ".join(map(str.strip, rows))
        start, end = self._opening.match(text).end(), len(text.rstrip())  # type: ignore[union-attr]
        for match in reversed(list(self._tag.finditer(text, start))):
            end = match.start() if match.end() == end else end
        return text[:start], text[start:end], text[max(start, end) :]

    def _parts(self, sentence: Sequence[Sequence[str]]) -> Iterator[Part]:
        """One for each of its cues."""
        openings, texts, endings = zip(*map(self._peeled, sentence), strict=True)
        if len(texts) > 1:
            split = partial(self._over_cues, sources=texts)
            for opening, share, ending in zip(
                openings, shares((" ".join(texts),), split, len(texts)), endings, strict=True
            ):
                yield Template([opening, share, ending])
            return
        text = texts[0] + endings[0]
        turns = _NEXT_SPEAKER.split(text) if re.search("[-–—]", self._spoken(openings[0])) else [text]
        yield Template([openings[0], *(turn if index % 2 else self._slot(turn) for index, turn in enumerate(turns))])

    def _over_cues(self, translation: Marked, sources: Sequence[str]) -> list[str]:
        """If there are too few words, the last stay on the screen."""
        parts = self._layout.shared_out(self._escape(as_string(translation)), sources)
        return [part or next(filter(None, reversed(parts)), "") for part in parts]

    def _slot(self, text: str) -> Slot:
        return Slot(
            marked(text, self._tag, lambda match: tags.tag(match[0])),
            lambda text: as_string(escaped(text, self._escape)),
        )


def not_subtitles(source: Source, lack: str) -> NmtxError:
    return NmtxError(
        f"{source.name} is named as subtitles, but has {lack}.",
        "give it the suffix of its real format; to translate it line by line, add `--format text`.",
    )


def _runs_on(before: str, after: str, has_stops: bool) -> bool:
    last, first = before[-1:], after[:1]
    if has_stops and _CJK_WRAP.fullmatch(last + first):
        return not SPEAKER.match(after)
    return ((last.isalnum() and not re.match(_CJK, last)) or last == ",") and first.islower()


def _seconds(times: str) -> list[float]:
    return [int(h or 0) * 3600 + int(m) * 60 + float(f"{s}.{part}") for h, m, s, part in _TIME.findall(times)]


def _joined(rows: Sequence[str], cue: Cue) -> str:
    return "".join(map(str.__add__, ["", *cue.breaks, *[cue.new_break] * len(rows)], rows))
