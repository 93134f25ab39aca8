"""`nmtx.Translator`: a model, an engine to run it, and the checks on what it is given."""

import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from nmtx import limits
from nmtx.decode.engine import Engine
from nmtx.decode.search import PRUNING_MARGIN, Search
from nmtx.errors import NmtxError
from nmtx.formats.lines import line_too_long, split_lines
from nmtx.protect.glossary import Entry, Glossary
from nmtx.protect.spans import Marked, as_string, length_of
from nmtx.store.lookup import Named, choose_model
from nmtx.store.model_folder import Description
from nmtx.system.gpu import Device
from nmtx.system.memory import collection_paused
from nmtx.text.languages import could_be
from nmtx.translate.engine_choice import EngineChoice, EngineName, check_options
from nmtx.translate.language_check import check_language
from nmtx.translate.pipeline import Pipeline, Scored
from nmtx.translate.processes import Processes

if TYPE_CHECKING:
    from nmtx.translate.memory import Memory

_WINDOW_LINES = 8192  # Sorted by length together.
_log = logging.getLogger("nmtx")

Pairs = str | os.PathLike[str] | Mapping[str, str]


class Translation(NamedTuple):
    text: str
    score: float  # Mean log-probability of a token, averaged over the line's sentences. 0 for a copy.


class Translator:
    """Translates with one model. It is safe to share among threads.

    `model` is a folder, a starter or a hub name; by default `$NMTX_MODEL`, else `./nmtx-model`, else a starter.
    `glossary` and `memory` are files of pairs, in `encoding` unless they are UTF-8, or mappings of source to target.
    `to` is the target language: "zh" or "zh-Hant" picks the English-Chinese starter. Problems raise `NmtxError`.
    """

    def __init__(
        self,
        model: Named | None = None,
        *,
        engine: EngineName = "auto",
        device: Device = "auto",
        glossary: Pairs | None = None,
        memory: Pairs | None = None,
        encoding: str = "utf-8",
        to: str | None = None,
    ) -> None:
        check_options(engine, device)
        self.chosen, self.to = choose_model(model, to), to
        stored = self.chosen.model
        terms = None if glossary is None else _glossary(glossary, encoding, stored.description)
        self._pipeline = Pipeline(stored.description, stored.vocabularies, terms, to)
        self._memory = None if memory is None else _memory(memory, encoding, self.languages)
        self._engines = EngineChoice(stored, engine, device)
        self._processes = Processes(self._pipeline, stored.description.network)
        self._margin = math.inf if engine == "torch" else PRUNING_MARGIN
        self._language_checked = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends its threads and processes, and frees the network."""
        self._processes.close()
        self._engines.close()

    @property
    def languages(self) -> tuple[str, str]:
        """Source and target, as codes such as `zh`."""
        languages = self._pipeline.languages
        return languages.source.language, languages.target.language

    @property
    def target_tag(self) -> str:
        """The target as a document should name it: `zh-Hant` if `to` asked for Traditional characters."""
        return self.languages[1] if self._pipeline.respell is str else "zh-Hant"

    @property
    def memory_matches(self) -> int:
        """The lines and texts so far in which the memory gave a translation."""
        return self._memory.used if self._memory else 0

    def translate(self, lines: Iterable[str], beam: int = 4) -> list[str]:
        """One translation for each string. Line breaks inside a string are kept."""
        texts = list(map(split_lines, _strings(lines)))
        found = self._translate(((line,) for parts in texts for line in parts[::2]), 1, beam)
        for parts in texts:
            parts[::2] = [as_string(next(found)[0].text) for _ in parts[::2]]
        return list(map("".join, texts))

    def n_best(self, lines: Iterable[str], n: int, beam: int = 4) -> list[list[Translation]]:
        """Up to `n` distinct, scored translations for each line, best first. The beam is widened to `n`."""
        found = self._translate(((line,) for line in _strings(lines)), n, beam)
        return [[Translation(as_string(text), score) for text, score in choices] for choices in found]

    def translate_document(
        self,
        path: str | os.PathLike[str],
        beam: int = 4,
        encoding: str = "utf-8",
        progress: Callable[[int, int], None] | None = None,
        *,
        format: str | None = None,
        columns: Sequence[str | int] = (),
        bilingual: bool = False,
    ) -> Any:
        """A document, translated, with all else as it was: bytes for DOCX and EPUB, and otherwise text.

        `progress` is told now and then how many of the document's texts are done, and how many it has.
        """
        from nmtx.formats.documents import extract
        from nmtx.formats.documents.source import Source

        source = Source(Path(path), self.languages, encoding, format, tuple(map(str, columns)), bilingual)
        source = source._replace(target_tag=self.target_tag)
        with collection_paused():
            document = extract(source)
            translations = self.translate_texts(document.texts(), beam, progress)
            _log.info(f"{source.name}: translated. Distinct texts: {len(translations):,}.")
            for reason, count in Counter(document.reasons_left()).items():
                _log.warning(f"{source.name}: left untranslated, {reason}: {count:,}.")
            return document.rebuild(translations)

    def translate_texts(
        self, texts: Iterable[Marked], beam: int = 4, progress: Callable[[int, int], None] | None = None
    ) -> dict[Marked, Marked]:
        """Those of one document or several, each once."""
        distinct, translations = list(dict.fromkeys(texts)), {}
        # A document may open with many texts in another language, such as a menu or a licence.
        self._check_language(each for each in distinct if could_be(self.languages[0], [as_string(each)]))
        for text, choices in zip(distinct, self._translate(distinct, 1, beam), strict=True):
            translations[text] = choices[0].text
            if progress and len(translations) % _WINDOW_LINES == 0:
                progress(len(translations), len(distinct))
        return translations

    def translate_marked(
        self, lines: Sequence[Marked], n: int = 1, beam: int = 4, wrap: Callable[[Engine], Engine] | None = None
    ) -> list[list[Scored[Marked]]]:
        """One batch. It checks no language and leaves the garbage collector alone, so it suits a server."""
        search = Search(max(beam, n), self._margin if n == 1 and beam <= 4 else math.inf)
        engine = self._engines.engine_for(sum(map(length_of, lines)))
        translate = partial(self._processes.translate, engine=wrap(engine) if wrap else engine, search=search, n_best=n)
        return self._memory.translate(lines, translate) if self._memory else translate(lines)

    def _translate(self, lines: Iterable[Marked], n: int, beam: int) -> Iterator[list[Scored[Marked]]]:
        for name, value in [("beam", beam), ("n-best", n)]:
            if not isinstance(value, int) or not 1 <= value <= limits.BEAM:
                raise NmtxError(f"the {name} is {value!r}.", f"choose a whole number from 1 to {limits.BEAM}.")
        return (choices for window in _windows(lines) for choices in self._translate_window(window, n, beam))

    def _translate_window(self, lines: list[Marked], n: int, beam: int) -> list[list[Scored[Marked]]]:
        self._check_language(lines)
        with collection_paused():
            return self.translate_marked(lines, n, beam)

    def _check_language(self, lines: Iterable[Marked]) -> None:
        if not self._language_checked:
            self._language_checked = check_language(self.chosen, lines, bool(self._pipeline.language_tag))


def _glossary(terms: Pairs, encoding: str, description: Description) -> Glossary:
    entries: Iterable[Entry]
    if isinstance(terms, Mapping):
        entries = (Entry(term, translation, f"glossary term {term[:40]!r}") for term, translation in terms.items())
    else:
        from nmtx.formats.approved import read_glossary

        entries = read_glossary(Path(terms), encoding, description.languages.codes)
    return Glossary(entries, description.languages, description.family.normalizer(description.languages.source))


def _memory(pairs: Pairs, encoding: str, languages: tuple[str, str]) -> "Memory":
    from nmtx.formats.approved import read_memory
    from nmtx.translate.memory import Memory

    return Memory(
        pairs.items() if isinstance(pairs, Mapping) else read_memory(Path(pairs), encoding, languages), languages
    )


def _strings(lines: Iterable[str]) -> Iterator[str]:
    if isinstance(lines, str):
        raise TypeError("give a list of lines, as in translate([text])")
    for line in lines:
        if not isinstance(line, str):
            raise TypeError(f"lines must be str, not {type(line).__name__}")
        yield line


def _windows(lines: Iterable[Marked]) -> Iterator[list[Marked]]:
    remaining, before = iter(lines), 0
    while window := list(islice(remaining, _WINDOW_LINES)):
        for number, line in enumerate(window, start=before + 1):
            if length_of(line) > limits.LINE_CHARACTERS:
                raise line_too_long(f"line {number}")
        before += len(window)
        yield window
