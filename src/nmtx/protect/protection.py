"""What a way of carrying spans through a model must do. Each model family names its own."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from nmtx.protect.spans import Masked, Span
from nmtx.text.vocabularies import Vocabularies


class Protection(ABC):
    """`phrases` are what search must make the model write, one for each span. Often there are none."""

    def __init__(self, source: str, target: str, vocabularies: Vocabularies) -> None:
        self._source, self._target, self._vocabularies = source, target, vocabularies

    @abstractmethod
    def has_room(self, spans: Sequence[Span], is_retry: bool) -> bool:
        """Whether one sentence can carry this many."""

    def phrases(self, masked: Masked, failed: str | None) -> Sequence[str]:
        """`failed` is an earlier translation that lost something."""
        return ()

    @abstractmethod
    def model_input(self, masked: Masked, phrases: Sequence[str]) -> str: ...

    def arrived(self, spans: Sequence[Span], phrases: Sequence[str], translation: str) -> bool:
        return True

    @abstractmethod
    def restore(self, spans: Sequence[Span], phrases: Sequence[str], translation: str) -> list[str | Span]:
        """Strings and spans in turn, in the order that the model wrote them. It begins and ends with a string."""

    @staticmethod
    def training_pair(masked: Masked, target: str, languages: tuple[str, str], seed: bytes) -> tuple[str, str]:
        """The form in which a pair whose source has spans is trained on."""
        return masked.as_typed(), target
