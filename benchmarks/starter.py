"""The starter model's scores, and how it adapts to a new domain from 500 pairs.

    python benchmarks/starter.py DATA [--domain FILE.mo]

FILE.mo is a program's Chinese messages, such as /usr/share/locale/zh_CN/LC_MESSAGES/git.mo.
"""

import argparse
import random
import tempfile
from pathlib import Path

import polib
import sacrebleu
from common import NMTX, read, show, timed, translate, write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/ and ntrex/")
    parser.add_argument("--domain", type=Path)
    args = parser.parse_args()
    for name in ("tatoeba/dev.zh", "tatoeba/test.zh", "ntrex/test.zh", "ntrex/test.zh-Hant"):
        show(text=name, **scores("starter", args.data / name))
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
    output, references = translate(model, source), [read(source.with_suffix(".en"))]
    return {
        "bleu": sacrebleu.corpus_bleu(output, references).score,
        "chrf": sacrebleu.corpus_chrf(output, references).score,
    }


if __name__ == "__main__":
    main()
