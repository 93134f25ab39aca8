"""Subtitles and gettext catalogues: the text is translated, and every other character is kept.

The files are edited in place, line by line. Reading and writing them through pysubs2 or polib would lose
cue numbers and settings, unknown sections, the header's order, and some comments and escapes.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from nmtx.documents import catalogue, subtitles
from nmtx.errors import NmtxError
from nmtx.text.lines import plain_suffix, read_whole

_FORMATS = {
    ".srt": subtitles.subrip,
    ".vtt": subtitles.webvtt,
    ".ass": subtitles.substation,
    ".ssa": subtitles.substation,
    ".po": catalogue.gettext,
    ".pot": catalogue.gettext,
}


def format_of(path: Path) -> object:
    """The same for two files of one format, and None for plain text."""
    return _FORMATS.get(plain_suffix(path))


class Document:
    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        if not format_of(path):
            raise NmtxError(f"{path} is not named as a document.", f"name a file that ends in {', '.join(_FORMATS)}.")
        self._name, self._rewrite = str(path), _FORMATS[plain_suffix(path)]
        self._text = read_whole(path, encoding)
        asked: dict[str, str] = {}
        self._written(lambda text: asked.setdefault(text, text))
        self.texts = list(asked)  # What there is to translate, each once.

    def translated(self, translations: Iterable[str]) -> str:
        """`translations` has one for each of `texts`."""
        return self._written(dict(zip(self.texts, translations, strict=True)).__getitem__)

    def _written(self, translate: Callable[[str], str]) -> str:
        text = self._text.removeprefix("\ufeff")
        lines = text.split("\n")
        ends = ["\r\n" if line.endswith("\r") else "\n" for line in lines]
        edited = self._rewrite([line.removesuffix("\r") for line in lines], translate, self._name)
        body = "".join(
            line.replace("\n", end) + end for line, end in zip(edited, ends, strict=True) if line is not None
        )
        return self._text[: len(self._text) - len(text)] + body.removesuffix("\n")
