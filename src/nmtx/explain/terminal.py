"""An explanation as text: the subwords, a heat map of cross-attention, and each token's rivals."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from rich.cells import cell_len, set_cell_size

from nmtx.explain.explanation import Explanation, Passage, Piece, Step
from nmtx.system.terminal import harmless

_SHADES = [(0.5, "█"), (0.3, "▓"), (0.15, "▒"), (0.05, "░"), (0.0, "·")]  # From this weight up.
_LONGEST_LABEL = 18  # Cells.


def as_text(explanation: Explanation, width: int) -> str:
    lines = [harmless(explanation.text), f"→ {harmless(explanation.translation)}"]
    for number, passage in enumerate(explanation.passages, start=1):
        if len(explanation.passages) > 1:
            lines += ["", f"━━ Part {number} of {len(explanation.passages)}: {harmless(passage.text)}"]
        if passage.forced:
            pairs = ", ".join(f"{substitute} for {span}" for substitute, span in passage.forced)
            lines += ["", f"The model lost a span, so search made it write substitutes: {harmless(pairs)}"]
        lines += ["", "Subwords, with their ids (▁ marks the start of a word)"]
        for columns in _blocks([max(cell_len(_label(each)), len(str(each.id))) for each in passage.source], width - 2):
            for cells in ([_label(each) for each in passage.source], [str(each.id) for each in passage.source]):
                lines.append("  " + " ".join(set_cell_size(cells[index], size) for index, size in columns))
        lines += ["", *_heat_map(passage, width), "", "Each output token, its probability, and the runners-up"]
        lines += _rivals(passage.steps, width, with_loss=False)
    if training := explanation.training:
        lines += ["", "A training step on the target: each token, its probability, its loss, and the likeliest others"]
        lines += _rivals(training.steps, width, with_loss=True)
        lines.append(f"  Mean loss {-fmean(step.log_probability for step in training.steps):.2f}")
    return "\n".join(map(str.rstrip, lines))


def _heat_map(passage: Passage, width: int) -> Iterator[str]:
    yield "Cross-attention: where each output token looked (last layer, mean of the heads)"
    weights = passage.trace.cross[-1].weights.mean(dim=0).tolist()
    labels, sources = _aligned([step.written for step in passage.steps]), list(map(_label, passage.source))
    margin = cell_len(labels[0]) + 3
    for columns in _blocks([max(2, cell_len(label)) for label in sources], width - margin):
        yield " " * margin + " ".join(set_cell_size(sources[index], size) for index, size in columns)
        for label, row in zip(labels, weights, strict=True):
            yield f"  {label} " + " ".join(_shade(row[index], size) for index, size in columns)
    yield "  " + "   ".join(f"{shade} {least:.0%}+" for least, shade in _SHADES[:-1])


def _shade(weight: float, size: int) -> str:
    shade = next(shade for least, shade in _SHADES if weight >= least)
    return shade.ljust(size) if shade == _SHADES[-1][1] else shade * size


def _rivals(steps: Sequence[Step], width: int, with_loss: bool) -> Iterator[str]:
    for label, step in zip(_aligned([step.written for step in steps]), steps, strict=True):
        line = f"  {label} {math.exp(step.log_probability):6.1%}" + f" {-step.log_probability:6.2f}" * with_loss + " "
        for piece, probability in [each for each in step.likeliest if each[0] != step.written][:3]:
            rival = f"  {_label(piece)} {probability:.1%}"
            line += rival if cell_len(line + rival) <= width else ""
        yield line


def _blocks(sizes: Sequence[int], width: int) -> list[list[tuple[int, int]]]:
    """Columns, as index and size, in blocks that fit the width."""
    blocks: list[list[tuple[int, int]]] = [[]]
    for index, size in enumerate(sizes):
        if blocks[-1] and sum(each + 1 for _, each in blocks[-1]) + size > width:
            blocks.append([])
        blocks[-1].append((index, size))
    return blocks


def _aligned(pieces: Sequence[Piece]) -> list[str]:
    labels = list(map(_label, pieces))
    return [set_cell_size(label, max(map(cell_len, labels))) for label in labels]


def _label(piece: Piece) -> str:
    text = harmless(piece.text)
    return text if cell_len(text) <= _LONGEST_LABEL else set_cell_size(text, _LONGEST_LABEL - 1) + "…"
