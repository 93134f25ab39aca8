"""A Marian tokeniser as one SentencePiece model whose ids are laid out as ours.

Marian cuts text with `source.spm`, but numbers the pieces by `vocab.json`, where the end comes first and
the start token last. With both folded into one model, the rest of nmtx needs no table of ids.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from nmtx.errors import NmtxError
from nmtx.families.marian import MarianSubwords
from nmtx.store.model_folder import FIX
from nmtx.system.arrays import Bools, Ints
from nmtx.text import tokens
from nmtx.text.vocabularies import SUBWORD_FILES

NO_ROW = -1
_Piece = ModelProto.SentencePiece
_CONTROLS = {tokens.PAD: "<pad>", tokens.UNKNOWN: "<unk>", tokens.START: "<s>", tokens.END: "</s>"}


class Side(NamedTuple):
    subwords: MarianSubwords
    rows: Ints  # For each of our ids, Marian's, or NO_ROW.
    writable: Bools  # Whether Marian can write that piece.
    own_pieces: list[str]  # Those of this side's language.
    folds_width: bool


def renumber(folder: Path, vocabularies: Sequence[Mapping[str, int]], start: int) -> list[Side]:
    """The source and the target. Sides that share a vocabulary get the same ids."""
    try:
        models = [ModelProto.FromString((folder / name).read_bytes()) for name in SUBWORD_FILES]
        if not all(model.pieces for model in models):
            raise ValueError("an empty SentencePiece model")
        cut_into = [[piece.piece for piece in model.pieces] for model in models]
        starts = [NO_ROW, start]
        if vocabularies[0] == vocabularies[1]:
            cut_into, starts = [cut_into[0] + cut_into[1]] * 2, [start] * 2
        return [_side(*side) for side in zip(models, vocabularies, cut_into, starts, strict=True)]
    except (DecodeError, RuntimeError, KeyError, TypeError, ValueError, OverflowError):
        raise NmtxError(f"the .spm or vocabulary files in {folder} are damaged.", FIX) from None


def _side(model: ModelProto, vocabulary: Mapping[str, int], cut_into: Iterable[str], start: int) -> Side:
    folds_width = "3" in SentencePieceProcessor(model_proto=model.SerializeToString()).normalize("３")
    own = {piece.piece: (piece.score, piece.type) for piece in model.pieces}
    del model.pieces[:]
    rows = [NO_ROW] * tokens.FIRST_ORDINARY
    rows[tokens.UNKNOWN], rows[tokens.START], rows[tokens.END] = vocabulary["<unk>"], start, vocabulary["</s>"]
    # The start token is Marian's <pad>, which it removes before the softmax.
    writable = [token in (tokens.UNKNOWN, tokens.END) for token in range(tokens.FIRST_ORDINARY)]
    for number in range(tokens.FIRST_ORDINARY):
        kind = _Piece.UNKNOWN if number == tokens.UNKNOWN else _Piece.CONTROL
        model.pieces.add(piece=_CONTROLS.get(number, f"<nmtx-unused-{number}>"), type=kind)
    controls = set(_CONTROLS.values())
    # Text can be cut into a piece that the vocabulary lacks. Marian reads that as unknown.
    for piece in dict.fromkeys([*sorted(vocabulary, key=vocabulary.__getitem__), *cut_into]):
        if piece and piece not in controls:
            # The other side's pieces can be written, but text is never cut into them.
            score, kind = own.get(piece, (-1e9, _Piece.UNUSED))
            model.pieces.add(piece=piece, score=score, type=kind)
            rows.append(vocabulary.get(piece, rows[tokens.UNKNOWN]))
            writable.append(piece in vocabulary)
    subwords = MarianSubwords(model.SerializeToString())
    return Side(subwords, np.array(rows, np.int64), np.array(writable), list(own), folds_width)
