"""All that `nmtx explain` shows: a text translated as `translate --engine torch` does it, and traced."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from nmtx import limits
from nmtx.decode.search import Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.errors import NmtxError
from nmtx.explain.trace import Trace, trace
from nmtx.explain.tree import Tree, search_tree
from nmtx.model.config import ModelConfig
from nmtx.protect import placeholders
from nmtx.protect.spans import Span, as_string
from nmtx.store.lookup import ChosenModel
from nmtx.store.model_folder import StoredModel
from nmtx.text.subwords import Subwords
from nmtx.text.tokens import END, PLACEHOLDERS, START
from nmtx.translate.language_check import check_language
from nmtx.translate.pipeline import Part, Pipeline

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
    forced: list[tuple[str, str]]  # Each phrase that search made the model write, and the span that it stands for.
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


def explain(chosen: ChosenModel, text: str, target: str | None = None, to: str | None = None) -> Explanation:
    explainer, stored = _Explainer(chosen.model, to), chosen.model
    pipeline, languages = explainer.pipeline, explainer.pipeline.languages
    for given in (text, target or ""):
        _check_size(len(given), limits.EXPLAINED_CHARACTERS, "characters")
    check_language(chosen, [(text,)], has_target=bool(to))
    (line,) = pipeline.split([(text,)])
    if not (pieces := sum(len(part.segment.ids) for part in line.parts)):
        raise NmtxError(
            "the text has no words for the model, so `translate` would only copy it.",
            f"give a sentence in the model's source language, {languages.source.language}.",
        )
    _check_size(pieces, limits.SENTENCE_PIECES, "pieces")
    training = None if target is None else explainer.training(text, target)
    pipeline.decode([line], explainer.engine, Search(BEAM))
    return Explanation(
        model=Path(stored.name).name,  # Pages get shared, and a full path is private.
        languages=(languages.source.language, languages.target.language),
        network=stored.description.network,
        text=text,
        translation=as_string(pipeline.join(line)[0].text),
        passages=[explainer.passage(part) for part in line.parts if part.choices],
        training=training,
    )


class _Explainer:
    def __init__(self, stored: StoredModel, to: str | None) -> None:
        self._family, self._vocabularies = stored.family, stored.vocabularies
        self.pipeline = Pipeline(stored.description, stored.vocabularies, to=to)
        self.engine = TorchEngine(stored.load())

    def passage(self, part: Part) -> Passage:
        segment = part.segment
        source, target = (
            _Namer(self._vocabularies.source, segment.hidden_spans),
            _Namer(self._vocabularies.target, segment.hidden_spans),
        )
        traced = trace(self.engine.model, segment.ids, [START, *part.tokens])
        beam, greedy = (
            _nodes(search_tree(self.engine, segment.ids, self.pipeline.constraints(segment), width), target)
            for width in (BEAM, 1)
        )
        steps = _steps(part.tokens, traced.log_probabilities, target)
        forced = [(phrase, span.target) for phrase, span in zip(segment.phrases, segment.hidden_spans, strict=False)]
        return Passage(segment.masked.as_typed(), forced, list(map(source, segment.ids)), steps, traced, beam, greedy)

    def training(self, text: str, target: str) -> TrainingStep:
        languages, normalizer = self.pipeline.languages, self._family.normalizer
        tag, text = self._vocabularies.split_language_tag(text)
        (source,) = self._vocabularies.encode_source(
            [(tag or self.pipeline.language_tag) + normalizer(languages.source)(text)]
        )
        (tokens,) = self._vocabularies.target.encode([normalizer(languages.target)(target)])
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
