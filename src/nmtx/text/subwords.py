"""Text to pieces and back, with SentencePiece BPE."""

import io
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import sentencepiece

from nmtx.text import tokens

WORD_START = "▁"
# SentencePiece would read a typed "▁" as a space, so it travels as a noncharacter.
_ESCAPED_WORD_START = "\ufdef"
_RESERVED = tokens.FIRST_ORDINARY + 256  # Any character can be spelt in bytes.
_PIECES_PER_ROOT_BYTE = 3.5
_WORTH_A_THREAD = 16  # Lines.


def fitting_size(sample: Sequence[str], lines: int) -> int:
    """A vocabulary size for `lines` lines like these, such that most pieces occur often enough to learn."""
    text = "".join(sample)
    size_in_bytes = len(text.encode()) * lines / len(sample)
    return min(32_000, _RESERVED + len(set(text)) + int(_PIECES_PER_ROOT_BYTE * size_in_bytes**0.5))


def for_each(convert: Callable[..., Any], items: list[Any]) -> list[Any]:
    """SentencePiece starts a thread for any list, which takes longer than a few lines do."""
    return convert(items, num_threads=1) if len(items) > _WORTH_A_THREAD else list(map(convert, items))


class Subwords:
    """One vocabulary. It does no normalising: `decode` returns what `encode` was given."""

    def __init__(self, proto: bytes) -> None:
        if not proto:
            raise ValueError("an empty SentencePiece model")
        self.proto = proto
        self._processor = sentencepiece.SentencePieceProcessor()
        self._processor.load_from_serialized_proto(proto)

    def __reduce__(self) -> tuple[type["Subwords"], tuple[bytes]]:
        return type(self), (self.proto,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subwords) and self.proto == other.proto

    def __len__(self) -> int:
        return self._processor.get_piece_size()

    @cached_property
    def pieces(self) -> list[str]:
        return self._processor.id_to_piece(list(range(len(self))))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        escaped = [text.replace(WORD_START, _ESCAPED_WORD_START) for text in texts]
        rows = for_each(self._processor.encode, escaped)
        for text, row in zip(texts, rows, strict=True):
            # A placeholder takes no space before it, not even the one that opens a sentence.
            if row and text[0] in tokens.PLACEHOLDERS and row[0] >= tokens.FIRST_ORDINARY:
                del row[0]
        return rows

    def writable_ids(self, language: str) -> Sequence[int]:
        """The controls, and the pieces that a translation into this language can need."""
        return range(len(self))

    def ids(self, pieces: list[str]) -> list[int]:
        return self._processor.piece_to_id(pieces) if pieces else []

    def decode(self, rows: Sequence[list[int]]) -> list[str]:
        texts = for_each(self._processor.decode, list(rows))
        return [text.replace(_ESCAPED_WORD_START, WORD_START) for text in texts]

    @classmethod
    def learn(cls, texts: Sequence[str], size: int, spaced: bool) -> "Subwords":
        """Learn about `size` pieces: fewer if the text cannot fill them, more if they could not spell it."""
        counts = Counter("".join(texts).replace(" ", WORD_START))
        size = max(size, _RESERVED + 100)
        # Characters may take most of the room, but not all of it. The rarest fall back to bytes.
        kept = counts.most_common(int((size - _RESERVED) * 0.8))
        rare = {ord(character): " " for character in counts.keys() - dict(kept).keys()}
        proto = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(text.translate(rare) for text in texts) if rare else iter(texts),
            model_writer=proto,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            add_dummy_prefix=spaced,
            max_sentence_length=1 << 16,
            pad_id=tokens.PAD,
            unk_id=tokens.UNKNOWN,
            bos_id=tokens.START,
            eos_id=tokens.END,
            user_defined_symbols=list(tokens.PLACEHOLDERS),
            num_threads=1,
            minloglevel=2,
        )
        return cls(proto.getvalue())
