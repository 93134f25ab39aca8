"""Subtitles and gettext catalogues: the text is translated, and every other character is kept.

The files are edited in place, line by line. Reading and writing them through pysubs2 or polib would lose
cue numbers and settings, unknown sections, the header's order, and some comments and escapes.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from nmtx.documents import catalogue, subtitles
from nmtx.errors import NmtxError
from nmtx.text import languages
from nmtx.text.lines import DOCUMENT_SUFFIXES, format_of, read_whole

_REWRITERS = {
    each.__name__: each for each in (subtitles.subrip, subtitles.webvtt, subtitles.substation, catalogue.gettext)
}


class Document:
    def __init__(self, path: Path, encoding: str = "utf-8") -> None:
        if not (kind := format_of(path)):
            fix = f"name a file that ends in {', '.join(DOCUMENT_SUFFIXES)}."
            raise NmtxError(f"{path} is not named as a document.", fix)
        self._name, self._rewrite, self._is_catalogue = str(path), _REWRITERS[kind], kind == "gettext"
        text = read_whole(path, encoding)
        self._mark = "\ufeff" * (text.startswith("\ufeff") and not self._is_catalogue)  # gettext refuses one.
        lines = text.removeprefix("\ufeff").split("\n")
        self._lines = [line.removesuffix("\r") for line in lines]
        self._ends = ["\r\n" if line.endswith("\r") else "\n" for line in lines[:-1]]
        self._ends += self._ends[-1:] or ["\n"]  # The last line has none, but may become two lines.
        self._closing = lines[-1][len(self._lines[-1]) :]
        asked: dict[str, str] = {}
        self._written(lambda text: asked.setdefault(text, text))
        self.texts = list(asked)  # What there is to translate, each once.

    def translated(self, translations: Iterable[str]) -> str:
        """`translations` has one for each of `texts`."""
        return self._written(dict(zip(self.texts, translations, strict=True)).__getitem__)

    def require_languages(self, source: str, target: str) -> None:
        declared = catalogue.language(self._lines, self._name) if self._is_catalogue else ""
        if languages.is_known(declared) and languages.is_known(target) and declared not in (source, target):
            raise NmtxError(
                f"{self._name} is a catalogue for {declared}, but the model translates {source} to {target}.",
                f"name a model that translates into {declared}, or correct the header's Language.",
            )

    def refuse_to_replace(self, output: Path) -> None:
        """A catalogue that was written earlier may have been corrected since."""
        if not self._is_catalogue:
            return
        try:
            lost = len(Document(output)._checked() - self._checked())
        except NmtxError as error:
            raise NmtxError(f"{output} exists and may hold translations: {error.problem}", "name a new file.") from None
        if lost:
            raise NmtxError(
                f"{output} has translations that are not marked fuzzy, and {self._name} lacks {lost:,} of them.",
                f"name a new file with `-o`. To keep them, update {output} with `msgmerge -U`, and translate that.",
            )

    def _checked(self) -> set[tuple[str, ...]]:
        return catalogue.checked(self._lines, self._name)

    def _written(self, translate: Callable[[str], str]) -> str:
        edited = zip(self._rewrite(self._lines, translate, self._name), self._ends, strict=True)
        parts = [part for line, end in edited if line is not None for part in (line.replace("\n", end), end)]
        return "".join([self._mark, *parts[:-1], self._closing])
