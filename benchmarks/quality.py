"""Time and BLEU of `nmtx train` with no option but the budget, on several corpora.

python benchmarks/quality.py DATA [CASE ...] [--keep FOLDER]
"""

import argparse
import json
import tempfile
import timeit
from functools import partial
from pathlib import Path

import sacrebleu
from common import NMTX, read, show, timed, translate, write
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from nmtx import Translator

# The corpus, its direction, how many of its pairs, and the budget.
CASES = {
    "22-seconds": ("tatoeba", "zh", "en", None, ["--time", "22s"]),
    "44-seconds": ("tatoeba", "zh", "en", None, ["--time", "44s"]),
    "5-epochs": ("tatoeba", "zh", "en", None, ["--epochs", "5"]),
    "10-minutes": ("tatoeba", "zh", "en", None, ["--time", "10m"]),
    "default": ("tatoeba", "zh", "en", None, []),
    "multi30k": ("multi30k", "en", "de", None, ["--time", "30m"]),
    "en-zh": ("tatoeba", "en", "zh", None, ["--time", "1m"]),
    "500-pairs": ("tatoeba", "zh", "en", 500, ["--time", "10m"]),
    "starter": ("tatoeba", "zh", "en", None, ["--time", "2m"]),  # With starter/*: 238,000 pairs.
    "5000-pairs": ("multi30k", "de", "en", 5000, ["--time", "5m"]),
    "5000-pairs-en-de": ("multi30k", "en", "de", 5000, ["--time", "5m"]),
    "5000-pairs-zh-en": ("tatoeba", "zh", "en", 5000, ["--time", "3m"]),
    # With the corpus's other targets as monolingual text.
    "mono": ("multi30k", "de", "en", 5000, ["--time", "5m"]),
    "mono-en-de": ("multi30k", "en", "de", 5000, ["--time", "5m"]),
    "mono-zh-en": ("tatoeba", "zh", "en", 5000, ["--time", "3m"]),
    "teacher": ("tatoeba", "zh", "en", None, ["--time", "15m", "--teacher", "starter"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/, multi30k/ and starter/")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--seed", default="1")
    parser.add_argument("--keep", type=Path, help="keep the models in this folder")
    args = parser.parse_args()
    for case in args.cases:
        with tempfile.TemporaryDirectory() as work:
            run(case, args.data, args.seed, Path(work), (args.keep or Path(work)) / case)


def run(case: str, data: Path, seed: str, work: Path, model: Path) -> None:
    corpus, source, target, pairs, budget = CASES[case]
    folders = [data / corpus, *(sorted(data.glob("starter/*")) if case == "starter" else [])]
    files = []
    for language in (source, target):
        lines = [line for folder in folders for line in read(folder / f"train.{language}")]
        files.append(write(work / f"train.{language}", lines[:: len(lines) // pairs][:pairs] if pairs else lines))
    if case.startswith("mono"):
        paired = set(read(files[1]))
        budget = [*budget, "--mono", write(work / "mono.txt", (line for line in lines if line not in paired))]
    cost = timed(*NMTX, "train", *files, *budget, "--seed", seed, "-o", model, "--overwrite")
    epochs = json.loads(read(model / "log.jsonl")[-1])["epoch"]
    scores = {}
    for name, split, options in [("dev", "dev", []), ("test", "test", []), ("test_torch", "test", ["--engine=torch"])]:
        output = translate(model, data / corpus / f"{split}.{source}", *options)
        scores[name] = bleu(output, data / corpus / f"{split}.{target}")
        if case == "teacher" and name == "test":
            scores |= beside_teacher(model, read(data / corpus / "test.zh"), data / corpus / "test.en")
        if case == "multi30k" and name == "test":
            scores["test_as_papers"] = as_papers_score(output, read(data / corpus / "test.lc.norm.tok.de"))
    show(case=case, seed=seed, seconds=cost.seconds, epochs=epochs, megabytes=cost.megabytes, **scores)


def beside_teacher(student: Path, sources: list[str], reference: Path) -> dict[str, float]:
    found = {}
    for name, translator, beam in [("teacher", Translator("starter"), 4), ("greedy_student", Translator(student), 1)]:
        seconds = min(timeit.repeat(partial(translator.translate, sources, beam), number=1, repeat=3))
        found |= {
            name: bleu(translator.translate(sources, beam), reference),
            f"{name}_a_second": len(sources) / seconds,
        }
    return found


def bleu(output: list[str], reference: Path) -> float:
    return sacrebleu.corpus_bleu(output, [read(reference)], tokenize="zh" if reference.suffix == ".zh" else "13a").score


def as_papers_score(output: list[str], reference: list[str]) -> float:
    normalizer, tokenizer = MosesPunctNormalizer("de"), MosesTokenizer("de")
    tokenized = [tokenizer.tokenize(normalizer.normalize(line.lower()), return_str=True) for line in output]
    return sacrebleu.corpus_bleu(tokenized, [reference], tokenize="none", force=True).score


if __name__ == "__main__":
    main()
