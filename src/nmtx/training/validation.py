"""Loss and greedy BLEU on the validation pairs, through the same text handling as `translate`."""

import numpy as np
import torch
from torch.nn import functional as F

from nmtx import limits
from nmtx.data.batches import Batch, by_length
from nmtx.data.corpus import Corpus
from nmtx.decode.search import Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.metrics import Scorer
from nmtx.model.transformer import Transformer
from nmtx.protect.spans import as_string
from nmtx.store.model_folder import Description
from nmtx.system.arrays import Ragged
from nmtx.system.workers import Threads
from nmtx.text.tokens import PAD
from nmtx.training.schedule import Quality
from nmtx.translate.pipeline import Pipeline


class Validator:
    def __init__(self, corpus: Corpus, description: Description, pairs: int, threads: Threads | None) -> None:
        self._pairs = corpus.valid[:pairs]
        self._sources, references = (list(side) for side in zip(*self._pairs, strict=True))
        self._scorer = Scorer([references])
        self._pipeline = Pipeline(description, corpus.vocabularies)
        self._threads = threads
        languages, vocabularies = description.languages, corpus.vocabularies
        source, target = (
            Ragged.of([row[: limits.SENTENCE_PIECES] for row in encode(list(map(normalize, lines)))])
            for lines, normalize, encode in [
                (self._sources, description.family.normalizer(languages.source), vocabularies.encode_source),
                (references, description.family.normalizer(languages.target), vocabularies.target.encode),
            ]
        )
        self._batches = list(by_length(source, target, 1024, np.random.default_rng(0)))

    def measure(self, model: Transformer, step: int) -> Quality | None:
        """None if the weights have diverged."""
        loss = self.loss(model)
        if not np.isfinite(loss):
            return None
        return Quality(step=step, loss=loss, bleu=self._scorer.bleu(self._translate(model, self._sources)))

    def samples(self, model: Transformer, count: int) -> list[tuple[str, str, str]]:
        """Source, translation and reference. The pairs are in random order, so these are not picked."""
        translations = self._translate(model, self._sources[:count])
        return [(source, text, reference) for (source, reference), text in zip(self._pairs, translations, strict=False)]

    def _translate(self, model: Transformer, sources: list[str]) -> list[str]:
        engine = TorchEngine(model.eval(), self._threads)
        found = self._pipeline.translate([(source,) for source in sources], engine, Search(beam=1))
        model.train()
        return [as_string(choices[0].text) for choices in found]

    def loss(self, model: Transformer) -> float:
        """Cross-entropy for a token, without smoothing."""

        @torch.inference_mode()
        def total(batch: Batch) -> float:
            source, target = (torch.from_numpy(table).to(model.output.weight.device) for table in batch.tables)
            logits = model(source, target[:, :-1]).flatten(0, 1)
            return F.cross_entropy(logits, target[:, 1:].flatten(), ignore_index=PAD, reduction="sum").item()

        model.eval()
        loss = sum((self._threads.map if self._threads else map)(total, self._batches))
        model.train()
        return loss / sum(batch.tokens for batch in self._batches)
