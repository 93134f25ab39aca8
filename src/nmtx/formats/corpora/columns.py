"""Choosing the two columns of a table that are source and target."""

import re
from collections import Counter
from collections.abc import Iterator, MutableSequence, Sequence
from itertools import chain, islice, permutations

from nmtx.errors import NmtxError, UsageError
from nmtx.formats import headers
from nmtx.formats.corpora.request import Pair, Request, Table, preview
from nmtx.text.language_codes import is_written_in, may_be_same
from nmtx.text.languages import LETTER, UNDETERMINED, from_script

_ENOUGH_TO_SHOW_A_CATEGORY = 20  # Rows. A column with one distinct value in ten is a category, and not text.
_MOST_COLUMNS = 200


class Columns:
    def __init__(self, table: Table, request: Request, is_further: bool) -> None:
        """A table that `is_further` in its file must have the languages of the first."""
        self._table, self._request, self._name = table, request, ", ".join(filter(None, [request.name, table.part]))
        rows = iter(table.rows)
        sample, self._header = list(islice(rows, headers.SAMPLE_ROWS)), table.header or ()
        if table.header is None and (number := headers.find([row[1] for row in sample], request.columns)) is not None:
            self._header, sample = sample[number][1], sample[number + 1 :]
        self._rows, self._sample = chain(sample, rows), [row for row in sample if any(map(str.strip, row[1]))]
        self._width = min(max((len(cells) for _, cells in self._sample), default=0), _MOST_COLUMNS)
        self._labels = [headers.label(self._title(column)) for column in range(self._width)]
        self._cells = [
            [cells[column] for _, cells in self._sample if len(cells) > column and cells[column].strip()]
            for column in range(self._width)
        ]
        self._chosen = source, target = self._choose() if self._sample else (0, 1)
        self.named, self.found = ("", ""), request.languages
        if self._sample:
            self.named = self._language(source), self._language(target)
            found = [self._language(each) or from_script(self._cells[each]) for each in self._chosen]
            if is_further and request.languages and not all(map(self._fits, self._chosen, request.languages)):
                raise self._doubt("is in other languages")
            self.found = found[0], found[1]

    def pairs(self, lines: MutableSequence[int], odd_rows: list[int]) -> Iterator[Pair]:
        """Adds the line of each to `lines`, and at the end, the numbers of those with more cells than most."""
        (source, target), widths, before = self._chosen, bytearray(), len(lines)
        for line, cells in self._rows:
            width = len(cells)
            while width and not cells[width - 1].strip():
                width -= 1
            widths.append(min(width, 255))
            lines.append(line)
            last = cells[width - 1].rstrip() if width else ""
            cells = [*cells[: max(0, width - 1)], last]
            yield cells[source] if source < width else "", cells[target] if target < width else ""
        if self._table.may_have_odd_rows and (counts := Counter(each for each in widths if each > 1)):
            usual = max(min(counts, key=lambda width: (-counts[width], width)), self._usual_with_empty_cells())
            odd_rows += [before + row for row, width in enumerate(widths) if width > usual]

    def notes(self) -> list[str]:
        pairs = ([cells[n] if n < len(cells) else "" for n in self._chosen] for _, cells in self._sample)
        if not (example := next((pair for pair in pairs if all(map(str.strip, pair))), None)):
            return []
        names = [f"{n + 1} {self._title(n)!r}" if self._title(n) else str(n + 1) for n in self._chosen]
        shown = preview(example)
        notes = [f"took columns {' and '.join(names)}{self._table.part and ' of '}{self._table.part}, as in {shown}"]
        if unfinished := self._table.unfinished:
            notes.append(f"left out {len(unfinished):,} that are marked as unfinished, as at line {unfinished[0]}")
        return notes

    def _usual_with_empty_cells(self) -> int:
        if self._request.purpose == "glossary":  # Its first row may show that there are notes.
            return len(self._header or self._sample[0][1])
        return len(self._header) or Counter(len(cells) for _, cells in self._sample).most_common(1)[0][0]

    def _choose(self) -> tuple[int, int]:
        if named := self._named():
            return named
        is_bare_glossary = self._request.purpose == "glossary" and not self._header
        if is_bare_glossary:  # A term may look like an id, as B2B does, and any further column is a note.
            first = int(self._width > 2 and _are_ids(self._cells[0]))
            worded = [first, first + 1][: self._width]
        else:
            worded = [column for column in range(self._width) if self._has_words(column)]
        if len(worded) < 2:
            raise NmtxError(
                f"{self._name}, line {self._sample[0][0]}: found no {self._second_cell()} with a translation after it.",
                "give two files, one for each language, or one table that has a column of text for each.",
            )
        pairs = list(permutations(worded, 2))
        if wanted := self._request.languages:
            fitting = [{n for n in worded if self._fits(n, language)} for language in wanted]
            pairs = [(s, t) for s, t in pairs if s in fitting[0] and t in fitting[1]] or pairs
        scripts = {column: from_script(self._cells[column][:100]) for column in worded}
        evidence = {pair: self._evidence(pair, scripts) for pair in pairs}
        best = max(evidence.values())
        pairs = [pair for pair in pairs if evidence[pair] == best]
        # A memory has no `--columns` to choose between en-US and en-GB, so there the first counts.
        kinds = {
            frozenset(n if self._request.is_for_training else self._language(n) or n for n in pair) for pair in pairs
        }
        if self._header and len(kinds) > 1:
            raise self._doubt("has several columns that could be source and target")
        if wanted and not all(
            may_be_same(self._language(n) or UNDETERMINED, code) for n, code in zip(pairs[0], wanted, strict=True)
        ):
            raise self._doubt(f"has no columns for {'-'.join(wanted)}")
        return pairs[0]

    def _named(self) -> tuple[int, int] | None:
        """Validation pairs are given the corpus's `--columns`, and may be laid out otherwise."""
        header = self._header or self._sample[0][1]
        try:
            chosen = [headers.column_named(each, header, self._width, self._name) for each in self._request.columns]
        except NmtxError:
            if self._request.purpose == "validation":
                return None
            raise
        if chosen and (len(chosen) != 2 or chosen[0] == chosen[1]):
            raise UsageError("`--columns` needs two columns here.", "name the source and the target, as in 2,3.")
        return (chosen[0], chosen[1]) if chosen else None

    def _evidence(self, pair: tuple[int, int], scripts: dict[int, str]) -> tuple[int, bool]:
        """What the header says for it, and then whether the scripts show two languages."""
        source, target = (self._labels[each] for each in pair)
        roles = (source.role == "source") + (target.role == "target") - [source.role, target.role].count("other")
        return roles + bool(source.language) + bool(target.language), scripts[pair[0]] != scripts[pair[1]]

    def _has_words(self, column: int) -> bool:
        cells = self._cells[column]
        if len(cells) <= len(self._sample) / 2 and not (cells and self._labels[column].language):
            return self._width == 2 and len(cells) >= len(self._sample) / 2 and any(map(LETTER.search, cells))
        is_category = (
            self._width > 2 and len(cells) >= _ENOUGH_TO_SHOW_A_CATEGORY and len(set(cells)) * 10 <= len(cells)
        )
        return sum(map(headers.has_words, cells)) > len(cells) / 2 and not is_category

    def _fits(self, column: int, language: str) -> bool:
        named = self._language(column)
        return may_be_same(named, language) if named else is_written_in(language, self._cells[column][:200])

    def _language(self, column: int) -> str:
        return self._labels[column].language

    def _title(self, column: int) -> str:
        return self._header[column].strip() if column < len(self._header) else ""

    def _second_cell(self) -> str:
        return "tab" if self._request.format == "tsv" and self._width < 2 else "cell of text"

    def _doubt(self, problem: str) -> NmtxError:
        names: Sequence[str] = self._header or self._sample[0][1]
        if not self._request.is_for_training:
            return NmtxError(
                f"{self._name} {problem}: {', '.join(names)[:200]}.",
                "head the two that you want with the model's languages.",
            )
        return NmtxError(f"{self._name} {problem}.", headers.choose_from(names))


def _are_ids(cells: Sequence[str]) -> bool:
    """Numbers, perhaps all after the same letters."""
    shapes = {re.sub("[0-9]+", "0", cell) for cell in cells}
    return len(shapes) == 1 and "0" in min(shapes) and (len(cells) > 1 or not LETTER.search(cells[0]))
