"""All that `nmtx explain` shows: a text translated as `translate --engine torch` does it, and traced."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from nmtx import limits
from nmtx.decode.choice import ModelChoice
from nmtx.decode.pipeline import Part, Pipeline
from nmtx.decode.search import Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.errors import NmtxError
from nmtx.explain.trace import Trace, trace
from nmtx.explain.tree import Tree, search_tree
from nmtx.model.config import ModelConfig
from nmtx.text import placeholders
from nmtx.text.spans import Span
from nmtx.text.subwords import Subwords
from nmtx.text.tokens import END, PLACEHOLDERS, START

BEAM = 4
_LIKELIEST = 5


class Piece(NamedTuple):
    text: str
    id: int


class Step(NamedTuple):
    """One position of the decoder."""

    read: Piece
    written: Piece
    log_probability: float
    likeliest: list[tuple[Piece, float]]  # With their probabilities.


class Node(NamedTuple):
    parent: int  # Its index; -1 for the start.
    piece: Piece
    total: float  # Log-probability.
    chosen: bool  # On the path of the result.
    finished: bool


@dataclass(frozen=True)
class Passage:
    """What the model read in one go: a sentence, or a clause of a long one."""

    text: str
    forced: list[tuple[str, str]]  # For a published model: each stand-in that search made it write, and its span.
    source: list[Piece]
    steps: list[Step]
    trace: Trace
    beam: list[Node]
    greedy: list[Node]


@dataclass(frozen=True)
class TrainingStep:
    """A training step on the whole text and the target that the user gave."""

    target: str
    steps: list[Step]


@dataclass(frozen=True)
class Explanation:
    model: str
    languages: tuple[str, str]
    network: ModelConfig
    text: str
    translation: str
    passages: list[Passage]
    training: TrainingStep | None


def explain(choice: ModelChoice, text: str, target: str | None = None) -> Explanation:
    explainer, stored = _Explainer(choice), choice.stored
    for given in (text, target or ""):
        _check_size(len(given), limits.EXPLAINED_CHARACTERS, "characters")
    choice.check_language([text])
    (segments,) = explainer.pipeline.segmenter.split([text])
    if not any(segment.ids for segment in segments):
        raise NmtxError(
            "the text has no words for the model, so `translate` would only copy it.",
            f"give a sentence in the model's source language, {stored.description.languages.source.language}.",
        )
    _check_size(sum(len(segment.ids) for segment in segments), limits.SENTENCE_PIECES, "pieces")
    training = None if target is None else explainer.training(text, target)
    (parts,) = explainer.pipeline.parts([text], explainer.engine, Search(BEAM))
    languages = stored.description.languages
    return Explanation(
        model=Path(stored.name).name,  # Pages get shared, and a full path is private.
        languages=(languages.source.language, languages.target.language),
        network=stored.description.network,
        text=text,
        translation=explainer.pipeline.combine(parts)[0].text,
        passages=[explainer.passage(part) for part in parts if part.choices],
        training=training,
    )


class _Explainer:
    def __init__(self, choice: ModelChoice) -> None:
        self._stored, self._vocabularies = choice.stored, choice.stored.vocabularies
        self._tag = choice.language_tag
        self.pipeline: Pipeline = choice.pipeline()
        self.engine = TorchEngine(choice.stored.load())

    def passage(self, part: Part) -> Passage:
        segment = part.segment
        source, target = (
            _Namer(self._vocabularies.source, segment.spans),
            _Namer(self._vocabularies.target, segment.spans),
        )
        traced = trace(self.engine.model, segment.ids, [START, *part.tokens])
        beam, greedy = (
            _nodes(search_tree(self.engine, segment.ids, self.pipeline.rules(segment), width), target)
            for width in (BEAM, 1)
        )
        text = placeholders.fill(segment.text, [span.source for span in segment.spans])
        steps = _steps(part.tokens, traced.log_probabilities, target)
        forced = [(stand_in, span.target) for stand_in, span in zip(segment.stand_ins, segment.spans, strict=False)]
        return Passage(text, forced, list(map(source, segment.ids)), steps, traced, beam, greedy)

    def training(self, text: str, target: str) -> TrainingStep:
        languages = self._stored.description.languages
        tag, text = self._vocabularies.split_language_tag(text)
        (source,) = self._vocabularies.encode_source([(tag or self._tag) + languages.source(text)])
        (tokens,) = self._vocabularies.target.encode([languages.target(target)])
        if not tokens:
            raise NmtxError("the target is empty.", "give the right translation of the text, or leave `--target` out.")
        _check_size(max(len(source), len(tokens)), limits.SENTENCE_PIECES, "pieces")
        scores = trace(self.engine.model, source, [START, *tokens]).log_probabilities
        return TrainingStep(target, _steps(tokens, scores, _Namer(self._vocabularies.target, ())))


class _Namer:
    """Spells pieces for a reader. A placeholder is shown as the span that it stands for, in brackets."""

    def __init__(self, subwords: Subwords, spans: Sequence[Span]) -> None:
        self._pieces = subwords.pieces
        self._names = dict.fromkeys(PLACEHOLDERS, "⟨span⟩")
        self._names |= {
            symbol: f"⟨{span.source}⟩" for symbol, span in zip(placeholders.assign(spans), spans, strict=True)
        }

    def __call__(self, token: int) -> Piece:
        return Piece(self._names.get(self._pieces[token], self._pieces[token]), token)


def _steps(tokens: Sequence[int], log_probabilities: Tensor, name: _Namer) -> list[Step]:
    steps = []
    for read, written, scores in zip([START, *tokens], [*tokens, END], log_probabilities, strict=True):
        top = scores.topk(_LIKELIEST)
        likeliest = list(zip(map(name, top.indices.tolist()), top.values.exp().tolist(), strict=True))
        steps.append(Step(name(read), name(written), scores[written].item(), likeliest))
    return steps


def _nodes(tree: Tree, name: _Namer) -> list[Node]:
    histories = sorted(tree.totals, key=lambda history: (len(history), -tree.totals[history]))
    places = {history: place for place, history in enumerate(histories)}
    return [
        Node(
            parent=places[history[:-1]] if history else -1,
            piece=name(history[-1] if history else START),
            total=tree.totals[history],
            chosen=history == tree.best[: len(history)],
            finished=history[-1:] == (END,),
        )
        for history in histories
    ]


def _check_size(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise NmtxError(f"the text is over explain's limit of {limit:,} {unit}.", "give one sentence.")
