"""The starter models' scores, and how the first adapts to a new domain from 500 pairs.

    python benchmarks/starter.py DATA [--domain FILE.mo] [--everyday]

FILE.mo is a program's Chinese messages, such as /usr/share/locale/zh_CN/LC_MESSAGES/git.mo.
`--everyday` prints the translations of everyday.tsv, whose 100 pairs are model-written, for a reader to judge.
"""

import argparse
import random
import tempfile
from pathlib import Path

import polib
import sacrebleu
from common import NMTX, read, show, timed, translate, write

from nmtx import Translator


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/ and ntrex/")
    parser.add_argument("--domain", type=Path)
    parser.add_argument("--everyday", action="store_true")
    args = parser.parse_args()
    for name in ("tatoeba/dev.zh", "tatoeba/test.zh", "ntrex/test.zh", "ntrex/test.zh-Hant"):
        show(text=name, **scores("starter", args.data / name))
    for name in ("tatoeba/dev.en", "tatoeba/test.en", "ntrex/test.en"):
        show(text=name, **scores("starter-en-zh", args.data / name))
    if args.everyday:
        sides = zip(*(line.split("\t") for line in read(Path(__file__).with_name("everyday.tsv"))), strict=True)
        for model, lines in zip(("starter", "starter-en-zh"), sides, strict=True):
            for number, pair in enumerate(zip(lines, Translator(model).translate(lines), strict=True), start=1):
                print(number, *pair, sep="\t")
    if args.domain:
        with tempfile.TemporaryDirectory() as work:
            adapt(args.domain, Path(work))


def adapt(catalogue: Path, work: Path) -> None:
    messages = {entry.msgstr.strip(): entry.msgid.strip() for entry in polib.mofile(str(catalogue))}
    distinct = {en: zh for zh, en in messages.items() if zh and "\n" not in zh + en and len(en.split()) >= 4}
    pairs = random.Random(0).sample(sorted(distinct.items()), 1000)
    for name, part in [("train", pairs[:500]), ("test", pairs[500:])]:
        write(work / f"{name}.en", (en for en, _ in part))
        write(work / f"{name}.zh", (zh for _, zh in part))
    show(model="the starter", **scores("starter", work / "test.zh"))
    for name, options in [("adapted", ["--from", "starter"]), ("from nothing", [])]:
        cost = timed(*NMTX, "train", work / "train.zh", work / "train.en", "-o", work / name, *options)
        show(model=name, seconds=cost.seconds, **scores(work / name, work / "test.zh"))


def scores(model: Path | str, source: Path) -> dict[str, float]:
    into_chinese = source.suffix == ".en"
    output, references = translate(model, source), [read(source.with_suffix(".zh" if into_chinese else ".en"))]
    return {
        "bleu": sacrebleu.corpus_bleu(output, references, tokenize="zh" if into_chinese else "13a").score,
        "chrf": sacrebleu.corpus_chrf(output, references).score,
    }


if __name__ == "__main__":
    main()
