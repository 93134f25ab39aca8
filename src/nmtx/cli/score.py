import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nmtx import limits
from nmtx.cli.common import Encoding
from nmtx.errors import NmtxError
from nmtx.system.terminal import fitted, harmless, say

_FIELDS = ("bleu", "chrf", "signature", "chrf_signature")
_LEVEL = 0.05
_FEWEST_LINES = 20  # Resampling fewer says more about those lines than about the systems.


def score(
    references: Annotated[
        list[Path],
        typer.Option("--ref", metavar="REF", help="A reference translation. Repeat it for several."),
    ],
    systems: Annotated[
        list[Path] | None,
        typer.Argument(metavar="HYP", help="Translations to score. By default, standard input."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write a JSON list, one object a system.")] = False,
    tokenize: Annotated[
        limits.Tokenizer | None,
        typer.Option(help="BLEU's tokeniser. By default, chosen from the reference's script."),
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    worst: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show the N lines with the lowest chrF.")
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Score translations with sacreBLEU's BLEU and chrF.

    Given several, it also tests whether each really differs from the first.
    """
    from nmtx import metrics
    from nmtx.formats.documents import TABLES, format_of
    from nmtx.formats.text_files import STANDARD_INPUT, name_of
    from nmtx.metrics import read_aligned, warnings_about

    systems = systems or [STANDARD_INPUT]
    if STANDARD_INPUT in systems and sys.stdin.isatty():
        say("Waiting for translations on standard input, one a line. Ctrl-D ends. Or name a file.")
    for path in [*references, *systems]:
        if format_of(path) not in (None, "markdown", *TABLES):
            problem = f"{path} is a document, and its times or keywords would count as right words."
            raise NmtxError(problem, "give plain text, one sentence a line.")
    texts = read_aligned([*references, *systems], encoding or "utf-8")
    wanted, outputs = texts[: len(references)], texts[len(references) :]
    for warning in warnings_about(
        dict(zip(map(name_of, references), wanted, strict=True)),
        dict(zip(map(name_of, systems), outputs, strict=True)),
        tokenize,
    ):
        say(f"warning: {warning}")
    scores = [metrics.score(lines, wanted, tokenize=tokenize, lowercase=lowercase) for lines in outputs]
    rows: list[dict[str, Any]] = []
    for path, lines, each in zip(systems, outputs, scores, strict=True):
        row = {"system": name_of(path), **{key: getattr(each, key) for key in _FIELDS}}
        if rows:
            row["p_value"], row["chrf_p_value"] = (
                each.p_values(scores[0]) if len(lines) >= _FEWEST_LINES else (None, None)
            )
        if worst:
            row["worst"] = [
                {"line": n + 1, "chrf": chrf, "translation": lines[n], "references": [text[n] for text in wanted]}
                for chrf, n in each.worst(worst)
            ]
        rows.append(row)
    print(json.dumps(rows, ensure_ascii=False, indent=2) if as_json else fitted(harmless(_report(rows)), sys.stdout))


def _report(rows: list[dict[str, Any]]) -> str:
    lines = []
    for row in rows:
        lines += [row["system"]] * (len(rows) > 1)
        lines += [f"BLEU {row['bleu']:5.1f}  {row['signature']}", f"chrF {row['chrf']:5.1f}  {row['chrf_signature']}"]
        for weak in row.get("worst", []):
            lines += ["", f"  line {weak['line']}, chrF {weak['chrf']:.1f}", f"    output     {weak['translation']}"]
            lines += [f"    reference  {reference}" for reference in weak["references"]]
        lines += [""] * ("worst" in row)
    for row in rows[1:]:
        lines += ["", f"{row['system']} against {rows[0]['system']}, by paired bootstrap:"]
        lines.append("  " + _verdict("BLEU", row["bleu"] - rows[0]["bleu"], row["p_value"]))
        lines.append("  " + _verdict("chrF", row["chrf"] - rows[0]["chrf"], row["chrf_p_value"]))
    return "\n".join(lines).replace("\n\n\n", "\n\n").rstrip()


def _verdict(metric: str, gain: float, p_value: float | None) -> str:
    if not gain:
        return f"{metric} is the same: there is no difference."
    change = f"{metric} is {abs(gain):.{1 if abs(gain) >= 0.1 else 2}f} {'higher' if gain > 0 else 'lower'}"
    if p_value is None:
        return f"{change}, but with fewer than {_FEWEST_LINES} lines there is no telling whether that is chance."
    if p_value < _LEVEL:
        return f"{change}. The difference is real: it is {'better' if gain > 0 else 'worse'} (p = {p_value:.3f})."
    return f"{change}, which could be chance: these lines do not show that either is better (p = {p_value:.3f})."
