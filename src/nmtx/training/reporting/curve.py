"""The learning curve, from a run's log: as text for the terminal, and as SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

Points = list[tuple[float, float]]  # Epoch and value.
_COLUMNS, _ROWS = 30, 7
_WIDTH, _HEIGHT, _MARGIN = 380, 300, 50


class _Line(NamedTuple):
    name: str
    points: Points
    colour: str
    dotted: bool  # Whether each point is drawn.


class _Chart(NamedTuple):
    title: str
    lines: list[_Line]
    epochs: float
    low: float
    high: float

    def place(self, point: tuple[float, float]) -> tuple[float, float]:
        """From the left and from the top, as shares of the chart."""
        return point[0] / self.epochs, (self.high - point[1]) / (self.high - self.low)


class Curve:
    def __init__(self, log: Sequence[Mapping[str, Any]]) -> None:
        def points(event: str, key: str) -> Points:
            return [(each["epoch"], each[key]) for each in log if each.get("event") == event and key in each]

        def chart(title: str, *lines: _Line) -> _Chart:
            epochs, values = zip(*[point for line in lines for point in line.points] or [(1, 0)], strict=True)
            step = _round_step(max(values) - min(values))
            low, high = math.floor(min(values) / step) * step, math.ceil(max(values) / step) * step
            low, high = (low, high) if low < high else (low - step, high) if low else (low, step)
            return _Chart(title, list(lines), max(max(epochs), 1e-3), low, high)

        training = _Line("training", points("train", "loss"), "#94a3b8", dotted=False)
        self._charts = [
            chart("Loss", training, _Line("validation", points("valid", "loss"), "#2563eb", dotted=True)),
            chart("Validation BLEU", _Line("", points("valid", "bleu"), "#d9480f", dotted=True)),
        ]

    def text(self) -> str:
        columns = [list(_text_rows(chart)) for chart in self._charts]
        return "\n".join(f"{left:{_COLUMNS + 10}}{right}".rstrip() for left, right in zip(*columns, strict=True))

    def svg(self) -> str:
        panels = "".join(
            f'<g transform="translate({index * _WIDTH})">\n{"".join(_svg_parts(chart))}</g>\n'
            for index, chart in enumerate(self._charts)
        )
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * _WIDTH} {_HEIGHT}" width="{2 * _WIDTH}" '
            f'height="{_HEIGHT}" font-family="system-ui, sans-serif" font-size="12" fill="#475569">\n'
            f'<title>Learning curve</title>\n<rect width="100%" height="100%" fill="#fff"/>\n{panels}</svg>\n'
        )


def _round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten, that cuts the span in at most five."""
    rough = (span or 1) / 5
    power = 10 ** math.floor(math.log10(rough))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)


def _ticks(low: float, high: float) -> list[float]:
    step = _round_step(high - low)
    return [n * step for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def _text_rows(chart: _Chart) -> Iterator[str]:
    grid = [[" "] * _COLUMNS for _ in range(_ROWS)]
    for line in chart.lines:
        for x, y in map(chart.place, line.points):
            grid[round(y * (_ROWS - 1))][round(x * (_COLUMNS - 1))] = "·o"[line.dotted]
    legend = ", ".join(f"{'·o'[line.dotted]} {line.name}" for line in chart.lines if line.name)
    yield f"{chart.title} ({legend})" if legend else chart.title
    for row, cells in enumerate(grid):
        label = {0: f"{chart.high:g}", _ROWS - 1: f"{chart.low:g}"}.get(row, "")
        yield f"{label:>5} │{''.join(cells)}"
    yield f"{'':5} └{'─' * _COLUMNS}"
    yield f"{'':6}0{f'{round(chart.epochs, 1) or chart.epochs:g} epochs':>{_COLUMNS}}"


def _svg_parts(chart: _Chart) -> Iterator[str]:
    right, bottom = _WIDTH - 20, _HEIGHT - _MARGIN

    def place(point: tuple[float, float]) -> tuple[float, float]:
        x, y = chart.place(point)
        return round(_MARGIN + x * (right - _MARGIN), 1), round(_MARGIN + y * (bottom - _MARGIN), 1)

    yield f'<text x="{_MARGIN}" y="30" font-size="15" font-weight="600" fill="#0f172a">{chart.title}</text>\n'
    for value in _ticks(chart.low, chart.high):
        _, y = place((0, value))
        yield f'<path d="M{_MARGIN} {y}H{right}" stroke="#e2e8f0"/>'
        yield f'<text x="{_MARGIN - 8}" y="{y}" dy="4" text-anchor="end">{value:g}</text>\n'
    for epoch in _ticks(0, chart.epochs):
        yield f'<text x="{place((epoch, 0))[0]}" y="{bottom + 18}" text-anchor="middle">{epoch:g}</text>\n'
    yield f'<text x="{(_MARGIN + right) / 2}" y="{bottom + 38}" text-anchor="middle">Epoch</text>\n'
    for index, line in enumerate(reversed(chart.lines)):
        yield f'<text x="{right - 75 * index}" y="30" text-anchor="end" fill="{line.colour}">{line.name}</text>\n'
        places = list(map(place, line.points))
        path = " ".join(f"{x},{y}" for x, y in places[:1] + places)  # A lone point shows too.
        pen = f'stroke="{line.colour}" stroke-width="2" stroke-linecap="round"'
        yield f'<polyline points="{path}" fill="none" {pen}/>\n'
        yield from (f'<circle cx="{x}" cy="{y}" r="3" fill="{line.colour}"/>\n' for x, y in places if line.dotted)
