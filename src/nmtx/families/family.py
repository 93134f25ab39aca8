"""All that differs between one family of models and another."""

from abc import ABC, abstractmethod
from typing import ClassVar

from nmtx.protect.protection import Protection
from nmtx.text.normalize import Language, Normalizer
from nmtx.text.vocabularies import Vocabularies


class Family(ABC):
    name: ClassVar[str]  # As stored with a model or a corpus.
    vocabularies: ClassVar[type[Vocabularies]]
    normalizer: ClassVar[type[Normalizer]]
    protection: ClassVar[type[Protection]]
    # Whether int8 activations get scales that are fixed at export. Otherwise each position gets its own.
    fixed_activation_scales: ClassVar[bool]
    uses_augmentation: ClassVar[bool]
    copies_names: ClassVar[bool]  # If not, a word that the vocabulary can only spell out is protected.
    reads_framing: ClassVar[bool]  # If not, it never sees quotes around a sentence, bullets or all capitals.
    may_repeat_words: ClassVar[bool]  # If so, search stops only a long loop.
    may_invent_digits: ClassVar[bool]  # If so, translations are checked for them.

    @abstractmethod
    def describe_preprocessing(self, source: Language) -> str:
        """What another toolkit must do to a source sentence for this model."""
