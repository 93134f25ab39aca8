import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from nmtx.cli.common import Encoding, say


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
    # sacreBLEU's other tokenisers download a model, and scoring never goes to the network.
    tokenize: Annotated[
        Literal["13a", "zh", "char", "intl", "none", "ja-mecab", "ko-mecab"] | None,
        typer.Option(help="BLEU's tokeniser. By default, chosen from the reference's script."),
    ] = None,
    lowercase: Annotated[bool, typer.Option("--lowercase", help="Ignore case.")] = False,
    encoding: Encoding = None,
) -> None:
    """Score translations with sacreBLEU's BLEU and chrF."""
    from nmtx.metrics import Scorer, read_aligned
    from nmtx.text.lines import STANDARD_INPUT, name_of

    systems = systems or [STANDARD_INPUT]
    if STANDARD_INPUT in systems and sys.stdin.isatty():
        say("Waiting for translations on standard input, one a line. Ctrl-D ends. Or name a file.")
    texts = read_aligned([*references, *systems], encoding or "utf-8")
    scorer = Scorer(texts[: len(references)], tokenize, lowercase)
    scores = [
        (name_of(path), scorer.score(lines)) for path, lines in zip(systems, texts[len(references) :], strict=True)
    ]
    if as_json:
        print(json.dumps([{"system": name, **asdict(each)} for name, each in scores], ensure_ascii=False, indent=2))
        return
    for name, each in scores:
        if len(scores) > 1:
            print(name)
        print(f"BLEU {each.bleu:5.1f}  {each.signature}\nchrF {each.chrf:5.1f}  {each.chrf_signature}")
