"""`nmtx.Translator`: a model, an engine to run it, and the checks on what it is given."""

import math
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, get_args

from nmtx import limits
from nmtx.decode.choice import ModelChoice
from nmtx.decode.engine import Engine
from nmtx.decode.pipeline import Translation
from nmtx.decode.search import Search
from nmtx.errors import NmtxError
from nmtx.finding import Named
from nmtx.machine import Device, collection_paused, has_cuda_gpu, usable_cores
from nmtx.text.lines import line_too_long

__all__ = ["Translation", "Translator"]

EngineName = Literal["auto", "torch", "onnx"]
# The weights that the input must pass through, on each core, to repay the seconds that starting torch and CUDA take.
_WORK_WORTH_A_GPU = 2e11
_MARGIN = 1.5  # Of pruning. A tighter one is faster, but costs BLEU.
_LINE_END = re.compile("(\r?\n)")
_WINDOW_LINES = 8192  # Sorted by length together.


class Translator:
    """Translates with one model. It is safe to share among threads.

    `model` is a folder, "starter" or a hub name; by default `$NMTX_MODEL`, else `./nmtx-model`, else the starter.
    `glossary` is a TSV file or a mapping of source terms to their translations. `to` picks the target
    language of a published model that has several. Problems raise `NmtxError`.
    """

    def __init__(
        self,
        model: Named | None = None,
        *,
        engine: EngineName = "auto",
        device: Device = "auto",
        glossary: str | os.PathLike[str] | Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        to: str | None = None,
    ) -> None:
        for name, value, choices in [("engine", engine, EngineName), ("device", device, Device)]:
            if value not in get_args(choices):
                raise NmtxError(f"{value!r} is not a known {name}.", f"choose from {', '.join(get_args(choices))}.")
        if engine == "onnx" and device not in ("auto", "cpu"):
            raise NmtxError("the onnx engine runs only on the CPU.", "leave out the engine or the device.")
        self._choice = ModelChoice(model, to)
        self._stored, self._pipeline = self._choice.stored, self._choice.pipeline(glossary, encoding)
        self._cores = usable_cores()
        uses_torch = engine == "torch" or device in ("cuda", "mps")
        self._engine = self._torch_engine(device) if uses_torch else self._onnx_engine()
        self._work = 0.0 if engine == device == "auto" else -math.inf  # Until a GPU is considered.
        self._margin = math.inf if engine == "torch" else _MARGIN
        self._lock = threading.Lock()

    @property
    def languages(self) -> tuple[str, str]:
        """Source and target, as codes such as `zh`."""
        languages = self._stored.description.languages
        return languages.source.language, languages.target.language

    def translate(self, lines: Iterable[str], beam: int = 4) -> list[str]:
        """One translation for each string. Line breaks inside a string are kept."""
        texts = [_LINE_END.split(text) for text in _strings(lines)]  # Lines, with the breaks between them.
        found = iter(self.n_best((line for parts in texts for line in parts[::2]), 1, beam))
        for parts in texts:
            parts[::2] = [next(found)[0].text for _ in parts[::2]]
        return list(map("".join, texts))

    def translate_document(self, path: str | os.PathLike[str], beam: int = 4, encoding: str = "utf-8") -> str:
        """The text of a subtitle file or a gettext catalogue, translated, with all else as it was."""
        from nmtx.documents import Document

        document = Document(Path(path), encoding)
        document.require_languages(*self.languages)
        return document.translated(self.translate(document.texts, beam))

    def n_best(self, lines: Iterable[str], n: int, beam: int = 4) -> list[list[Translation]]:
        """Up to `n` scored translations for each line, best first. The beam is widened to `n`."""
        for name, value in [("beam", beam), ("n-best", n)]:
            if not isinstance(value, int) or not 1 <= value <= limits.BEAM:
                raise NmtxError(f"the {name} is {value!r}.", f"choose a whole number from 1 to {limits.BEAM}.")
        results = []
        for window in _windows(_strings(lines)):
            self._choice.check_language(window)
            engine = self._engine_for(window)
            search = Search(max(beam, n), self._margin if n == 1 and beam <= 4 else math.inf)
            with collection_paused():
                results += self._pipeline.translate(window, engine, search, n)
        return results

    def _engine_for(self, lines: list[str]) -> Engine:
        with self._lock:
            self._work += sum(map(len, lines)) / 2 * self._stored.description.network.multiplications
            if self._work > _WORK_WORTH_A_GPU * self._cores and len(lines) >= 64:
                self._work = -math.inf
                if has_cuda_gpu():
                    # torch may be a CPU build, or the card may be full. Then the CPU carries on.
                    with suppress(NmtxError, RuntimeError):
                        self._engine = self._torch_engine("cuda")
            return self._engine

    def _torch_engine(self, device: Device) -> Engine:
        import torch

        from nmtx.decode.torch_engine import TorchEngine
        from nmtx.model.devices import choose_device

        torch.set_num_threads(min(torch.get_num_threads(), self._cores))
        return TorchEngine.on(choose_device(device), self._stored.load())

    def _onnx_engine(self) -> Engine:
        from nmtx.decode.onnx_cache import graphs_for
        from nmtx.decode.onnx_engine import OnnxEngine

        return OnnxEngine(graphs_for(self._stored), self._stored.description.network, self._cores)


def _strings(lines: Iterable[str]) -> Iterator[str]:
    if isinstance(lines, str):
        raise TypeError("give a list of lines, as in translate([text])")
    for line in lines:
        if not isinstance(line, str):
            raise TypeError(f"lines must be str, not {type(line).__name__}")
        yield line


def _windows(lines: Iterable[str]) -> Iterator[list[str]]:
    remaining, before = iter(lines), 0
    while window := list(islice(remaining, _WINDOW_LINES)):
        for number, line in enumerate(window, start=before + 1):
            if len(line) > limits.LINE_CHARACTERS:
                raise line_too_long(f"line {number}")
        before += len(window)
        yield window
