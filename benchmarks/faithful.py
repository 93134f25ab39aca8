"""Whether unseen numbers, addresses and glossary terms arrive intact, and what protecting them costs.

python benchmarks/faithful.py DATA MODEL [--cost]
"""

import argparse
import random
import re
import string
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import sacrebleu
from common import read, show

from nmtx import Translator
from nmtx.data import augmentation
from nmtx.protect.finder import SpanFinder
from nmtx.protect.spans import Masked
from nmtx.training.run import train
from nmtx.training.settings import Settings
from nmtx.translate.verification import Verifier

PATTERNS = [
    "我有{number}本书。",
    "这辆车花了我{number}美元。",
    "{number}个人住在这个城市，其中{number}个是学生。",
    "他的电话号码是{number}。",
    "请访问 {url} 。",
    "你可以在{url}找到这本书。",
    "请写信给{email}。",
    "我的邮箱是{email}，房间号是{number}。",
    "{name}昨天买了{number}张票。",
    "请把<b>这本书</b>给{name}。",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/ and ntrex/")
    parser.add_argument("model", type=Path, help="a Chinese-English model")
    parser.add_argument("--cost", action="store_true", help="also train with protection and without")
    args = parser.parse_args()
    dice, translator = random.Random(0), Translator(args.model)

    def word():
        return "".join(dice.choices(string.ascii_lowercase, k=dice.randint(3, 8)))

    makers = {
        "number": lambda: str(dice.randint(13, 10 ** dice.randint(2, 9))),
        "url": lambda: f"https://{word()}.org/{word()}_{word()}?x={word()}",
        "email": lambda: f"{word()}.{word()}@{word()}.com",
        "name": lambda: f"{{{word()}}}",
    }
    cases = []
    for pattern in PATTERNS * 100:
        values = [makers[kind]() for kind in re.findall(r"\{(\w+)\}", pattern)]
        cases.append((re.sub(r"\{\w+\}", "{}", pattern).format(*values), values))
    outputs = translator.translate([line for line, _ in cases])
    intact = sum(
        all(len(re.findall(rf"(?<!\w){re.escape(value)}(?!\w)", output)) == values.count(value) for value in values)
        for output, (_, values) in zip(outputs, cases, strict=True)
    )
    show(work="generated sentences", sentences=len(cases), intact=intact)
    for (line, _), output in zip(cases[: len(PATTERNS)], outputs, strict=False):
        show(source=line, translation=output)
    for name in ("tatoeba/test", "ntrex/test"):
        output, reference = translator.translate(read(args.data / f"{name}.zh")), [read(args.data / f"{name}.en")]
        show(
            work=name,
            bleu=sacrebleu.corpus_bleu(output, reference).score,
            chrf=sacrebleu.corpus_chrf(output, reference).score,
        )
    if args.cost:
        for seed in (1, 2):
            protected = short_run(args.data / "tatoeba", seed)
            with unprotected():
                show(
                    work="3 epochs, BLEU", seed=seed, protected=protected, plain=short_run(args.data / "tatoeba", seed)
                )


@contextmanager
def unprotected():
    """No placeholders are taught, and no spans are found."""

    def only_normalize(finder, line):
        return Masked(finder._normalize("".join(line)))

    with (
        patch.object(augmentation, "SHARE", 0),
        patch.object(SpanFinder, "mask", only_normalize),
        patch.object(Verifier, "keeps", lambda *_: True),
    ):
        yield


def short_run(data: Path, seed: int) -> float:
    """BLEU over dev and test together, which halves the noise."""
    corpus = {"source": data / "train.zh", "target": data / "train.en"}
    source, reference = (read(data / f"dev.{side}") + read(data / f"test.{side}") for side in ("zh", "en"))
    with tempfile.TemporaryDirectory() as model:
        train(Settings(corpora=[corpus], budget={"epochs": 3}, seed=seed), Path(model))
        return sacrebleu.corpus_bleu(Translator(model).translate(source), [reference]).score


if __name__ == "__main__":
    main()
