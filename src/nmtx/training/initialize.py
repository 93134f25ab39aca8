"""Starting weights. A new model begins as a rough word-for-word translator, not as noise.

Target pieces that look alike or keep the same company start close together. A source piece starts
near the target pieces that translate it. Cross-attention starts by passing on what it reads, and
since the output layer is the target embedding, attending to a word already predicts its translation.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nmtx.data.corpus import Corpus
from nmtx.data.lexicon import Lexicon
from nmtx.model.transformer import FeedForward, MultiHeadAttention, Transformer
from nmtx.system.arrays import Floats, Ints
from nmtx.text.subwords import WORD_START
from nmtx.text.tokens import FIRST_ORDINARY

# Shares of an embedding's variance.
_STEM, _COMPANY, _TRANSLATION = 0.5, 0.5, 0.7
_EMBEDDING_NORM = 0.5
_STEM_CHARACTERS = 5
_NEIGHBOUR_TOKENS = 3_000_000


@torch.no_grad()
def initialize(model: Transformer, corpus: Corpus, lexicon: Lexicon) -> None:
    if model.config.norm == "post":
        _initialize_plainly(model)
        return
    for name, module in model.named_modules():
        if isinstance(module, MultiHeadAttention | FeedForward):
            module.output.weight.zero_()  # Each sublayer starts by changing nothing.
        if name.endswith("cross_attention"):
            nn.init.eye_(module.value.weight)
            nn.init.eye_(module.output.weight).mul_(1 / model.config.decoder_layers)
    source, target = model.source_embedding.weight, model.target_embedding.weight
    pieces = corpus.vocabularies.target.pieces
    target.copy_(_blend(_blend(target, _by_stem(pieces, target), _STEM), _by_company(corpus, target), _COMPANY))
    translations = _sparse(lexicon.source, lexicon.target, lexicon.count, len(source), len(target)) @ target
    source.copy_(_blend(source, translations, _TRANSLATION))
    source[:FIRST_ORDINARY] = target[:FIRST_ORDINARY]  # A placeholder translates as itself.
    for weight in {source, target}:
        weight.mul_(_EMBEDDING_NORM)


def _initialize_plainly(model: Transformer) -> None:
    for module in [*model.encoder.modules(), *model.decoder.modules()]:
        if isinstance(module, nn.Linear):
            nn.init.xavier_uniform_(module.weight)
            if module.bias is not None:
                module.bias.zero_()


def _blend(own: Tensor, other: Tensor, share: float) -> Tensor:
    """Unit rows. A row of zeros in `other` leaves the direction of `own`."""
    return F.normalize((1 - share) ** 0.5 * F.normalize(own) + share**0.5 * F.normalize(other))


def _by_stem(pieces: list[str], like: Tensor) -> Tensor:
    """One random vector for "The" and "the", or for "answer" and "answered"."""
    stems: dict[str, int] = {}
    keys = [piece if piece[0] == "<" else piece.lower().lstrip(WORD_START)[:_STEM_CHARACTERS] for piece in pieces]
    return torch.randn_like(like)[[stems.setdefault(key, len(stems)) for key in keys]]


def _by_company(corpus: Corpus, like: Tensor) -> Tensor:
    """Word vectors from counts: an SVD of the mutual information of each piece and its two neighbours."""
    size, width = like.shape
    tokens = corpus.target.values[:_NEIGHBOUR_TOKENS].astype(np.int64)
    keys = np.concatenate([tokens[1:] * 2 * size + tokens[:-1], tokens[:-1] * 2 * size + size + tokens[1:]])
    keys, counts = np.unique(keys, return_counts=True)
    pieces, neighbours = np.divmod(keys, 2 * size)
    seen = torch.from_numpy(np.unique(pieces))
    vectors = torch.zeros_like(like)
    if len(seen) < 2 * width:
        return vectors  # Too few to fill the dimensions.
    odds = np.bincount(neighbours, counts) ** 0.75
    information = np.log(counts / np.bincount(pieces, counts)[pieces] / (odds / odds.sum())[neighbours])
    u, s, _ = torch.svd_lowrank(_sparse(pieces, neighbours, information.clip(0), size, 2 * size), q=width)
    found = (u * s.sqrt())[seen]
    rotation, _ = torch.linalg.qr(torch.randn(width, width))  # So that no dimension, or head, matters more.
    found = F.normalize(found - found.mean(0)) @ rotation
    vectors[seen] = found - found.mean(0)
    return vectors


def _sparse(rows: Ints, columns: Ints, values: Floats, *shape: int) -> Tensor:
    places = torch.from_numpy(np.stack([rows, columns]))
    with torch.sparse.check_sparse_tensor_invariants(False):  # As an argument, torch 2.11 still warns about it.
        return torch.sparse_coo_tensor(places, torch.from_numpy(values).float(), shape)
