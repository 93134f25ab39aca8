"""The shape of a Transformer. Reading it does not import torch."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from nmtx import limits
from nmtx.system.settings import Strict

Width = Annotated[int, Field(ge=8, le=limits.D_MODEL, multiple_of=2)]
InnerWidth = Annotated[int, Field(ge=8, le=limits.D_FF)]
Count = Annotated[int, Field(ge=1, le=limits.LAYERS)]
VocabularySize = Annotated[int, Field(ge=1, le=limits.VOCABULARY)]
Norm = Literal["pre", "post"]
# Sentences are short, so the slowest rotation need not be as slow as the paper's 10,000. Stored models depend on this.
ROTARY_BASE = 200


class ModelConfig(Strict):
    source_vocabulary: VocabularySize
    target_vocabulary: VocabularySize
    d_model: Width
    d_ff: InnerWidth
    heads: Count
    encoder_layers: Count
    decoder_layers: Count
    norm: Norm = "pre"  # The paper normalises after each residual sum: "post".
    bias: bool = False
    shared_embeddings: bool = False  # The target embedding is always the output layer too.
    # Self-attention also gets rotary positions, and the decoder then has no sinusoids. Not in the paper.
    rotary: bool = False
    # Marian's models differ from the paper in these four.
    activation: Literal["relu", "swish", "gelu"] = "relu"
    positions: Literal["interleaved", "halves"] = "interleaved"  # "halves": all sines, then all cosines.
    scaled_embeddings: bool = True
    output_bias: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.d_model % self.heads:
            raise ValueError(f"d_model ({self.d_model}) must be a multiple of heads ({self.heads})")
        if self.rotary and self.d_k % 2:
            raise ValueError(f"rotary positions need an even d_model / heads, not {self.d_k}")
        if self.shared_embeddings and self.source_vocabulary != self.target_vocabulary:
            raise ValueError("shared embeddings need one vocabulary for both languages")
        if self.multiplications + self.source_vocabulary * self.d_model > limits.PARAMETERS:
            raise ValueError(f"the model is over the limit of {limits.PARAMETERS:,} parameters")
        return self

    @property
    def d_k(self) -> int:
        return self.d_model // self.heads

    @property
    def multiplications(self) -> int:
        """Weights that one source token and one target token pass through."""
        attention, feed_forward = 4 * self.d_model**2, 2 * self.d_model * self.d_ff
        encoder = self.encoder_layers * (attention + feed_forward)
        decoder = self.decoder_layers * (2 * attention + feed_forward)
        return encoder + decoder + self.target_vocabulary * self.d_model
