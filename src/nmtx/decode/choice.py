"""The model that a request gets, and whether its text is in that model's language."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from nmtx.decode.pipeline import Pipeline
from nmtx.errors import NmtxError
from nmtx.finding import Named, chosen_model, open_model
from nmtx.store import STARTER_FOLDER, StoredModel
from nmtx.text import languages, verbatim
from nmtx.text.glossary import Glossary

_OPENING_LINES, _OPENING_CHARACTERS = 100, 500
# Two letters, or one past the alphabets. A class of all Chinese characters would take milliseconds to compile.
_WORD = re.compile(r"[^\W\d_]{2}|[^\W\d\0-\u07ff]")
_SEVERAL_WORDS = re.compile(r"[^\W\d\0-\u07ff]|(?:[^\W\d_]+ ){2}")
_log = logging.getLogger("nmtx")


class ModelChoice:
    def __init__(self, named: Named | None, to: str | None = None) -> None:
        """A model that is chosen but unusable is an error, and never falls through to the next."""
        chosen = chosen_model(named)
        self.stored = StoredModel(STARTER_FOLDER, "the starter") if chosen is None else open_model(chosen)
        self.language_tag = f">>{to.strip('<>')}<<" if to else ""
        if to and self.language_tag not in (known := self.stored.vocabularies.language_tags()):
            fix = f"choose from {' '.join(tag[2:-2] for tag in known)}." if known else "leave it out; it has only one."
            raise NmtxError(f"{to!r} is not a target language that {self.stored.name} lets you choose.", fix)
        self._fell_back, self._checked = chosen is None, False
        if self._fell_back:
            _log.warning("Using the bundled Chinese-English starter model, as no other is named or in ./nmtx-model.")

    def pipeline(
        self, glossary: str | os.PathLike[str] | Mapping[str, str] | None = None, encoding: str = "utf-8"
    ) -> Pipeline:
        description, terms = self.stored.description, None
        if glossary is not None:
            given = glossary if isinstance(glossary, Mapping) else Path(glossary)
            terms = Glossary.load(given, description.languages, encoding)
        return Pipeline(description, self.stored.vocabularies, terms, self.language_tag)

    def check_language(self, lines: Sequence[str]) -> None:
        """Text in another script is carried over like a name, so the wrong model would otherwise just copy it.

        Only the opening counts: the first lines that have words.
        """
        if self._checked:
            return
        sample: list[str] = []
        tagged = bool(self.language_tag)
        for line in lines:
            tag, line = self.stored.vocabularies.split_language_tag(line)
            tagged |= bool(tag)
            if _WORD.search(words := verbatim.without(line[:_OPENING_CHARACTERS])):
                sample.append(words)
            if len(sample) == _OPENING_LINES:
                break
        text, pair = "\n".join(sample), self.stored.description.languages
        if self._fell_back and sample:
            if not re.search(f"[{languages.HAN}]", text) or languages.from_script(sample) in ("ja", "ko"):
                raise NmtxError(
                    f"the starter model translates Chinese, and {sample[0].strip()[:40]!r} does not look like Chinese.",
                    "name a model for that language with `-m`: your own, or a published one, named as in "
                    "Helsinki-NLP/opus-mt-de-en. If Chinese follows later, name the model `starter`.",
                )
        elif _SEVERAL_WORDS.search(text) and not languages.could_be(source := pair.source.language, sample):
            _log.warning(f"warning: this model translates {pair}, but the input does not look like {source}.")
        if sample and not tagged and len(tags := self.stored.vocabularies.language_tags()) > 1:
            _log.warning(
                f"warning: this model has {len(tags)} target languages. Choose one, as in `--to {tags[0][2:-2]}`."
            )
        self._checked = bool(sample)
