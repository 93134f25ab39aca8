"""Train a bundled starter model. Run the same command again to resume.

    python recipes/starter/train.py DATA {zh-en,en-zh} [--time TIME | --epochs N] [--anew] [--work FOLDER]

DATA holds tatoeba/ and starter/, as docs/benchmarks.md describes them. Unless `--anew` is given, zh-en goes on from
the starter of nmtx 0.1.0, which it takes from this repository's history.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mix import write_mix

from nmtx.data.corpus import Corpus
from nmtx.data.lexicon import Lexicon
from nmtx.data.prepare import prepare
from nmtx.data.raw_corpus import RawCorpus
from nmtx.data.shortlisting import learn_shortlist
from nmtx.store.model_folder import StoredModel, save_model
from nmtx.store.weights import in_8_bits
from nmtx.text.shortlist import Shortlist
from nmtx.training.inputs import inherited_from
from nmtx.training.settings import Settings

TIMES = {"zh-en": "62m", "en-zh": "38m"}
RECIPE = {"batch_tokens": 4096, "dropout": 0.05, "subword_dropout": 0.04, "weight_decay": 0.1}
# A large source vocabulary costs no time in decoding, and holds the commoner words whole.
ANEW = {
    "zh-en": {
        "subwords": {"source": 16_000, "target": 8_000},
        "network": {"d_model": 256, "d_ff": 768, "heads": 4, "encoder_layers": 5, "decoder_layers": 2},
        "recipe": RECIPE,
    },
    "en-zh": {
        "subwords": {"source": 14_000, "target": 7_000},
        "network": {"d_model": 192, "d_ff": 576, "heads": 3, "encoder_layers": 4, "decoder_layers": 2},
        "recipe": RECIPE | {"batch_tokens": 3072, "dropout": 0.0, "subword_dropout": 0.02},
    },
}
GOING_ON = RECIPE | {"learning_rate": 0.008, "adam_rate": 0.002, "spelling_features": True}
FIRST_STARTER = "2f3ac6f:src/nmtx/starter"
LONG_SOURCE = 32  # In pieces. Chosen on the second dev set.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", choices=TIMES)
    limit = parser.add_mutually_exclusive_group()
    limit.add_argument("--time", help="the training budget")
    limit.add_argument(
        "--epochs", type=float, help="in place of a time, so that a pause or a busy machine changes nothing"
    )
    parser.add_argument("--anew", action="store_true", help="train a new network")
    parser.add_argument("--work", type=Path, default=Path("build/starter"), help="for the corpora and the run")
    args = parser.parse_args()
    work = args.work.resolve() / args.languages
    work.mkdir(parents=True, exist_ok=True)
    corpora, valid = write_mix(args.data, work, into_chinese=args.languages == "en-zh")
    choices = ANEW[args.languages]
    if args.languages == "zh-en" and not args.anew:
        choices = {"start_from": first_starter(work / "first"), "recipe": GOING_ON}
    # A limit on epochs that is never reached turns early stopping off.
    budget = {"time": args.time or TIMES[args.languages], "epochs": 100}
    if args.epochs:
        budget = {"epochs": args.epochs}
    settings = Settings(corpora=corpora, valid=valid, budget=budget, **choices)
    (work / "config.yaml").write_text(settings.to_yaml(), encoding="utf-8")
    command = [sys.executable, "-m", "nmtx", "train", "--config", work / "config.yaml", "-o", work / "run"]
    if status := subprocess.run(command).returncode:
        sys.exit(status)
    run = StoredModel(work / "run")
    pack(run, run.shortlist() or shortlist_for(run, settings), work / "packed")
    print(f"The model is in {work / 'packed'}. To bundle it, copy its files to its folder in src/nmtx/store.")


def first_starter(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for name in ("config.yaml", "model.safetensors", "source.spm", "target.spm"):
        command = ["git", "-C", Path(__file__).parent, "show", f"{FIRST_STARTER}/{name}"]
        (folder / name).write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return folder


def shortlist_for(run: StoredModel, settings: Settings) -> Shortlist:
    """Fine-tuning stores none, since a new corpus may lack old words. This mix holds all the old text."""
    with TemporaryDirectory() as scratch:
        raw = replace(RawCorpus.read(settings, Path(scratch)), inherited=inherited_from(run))
        prepare(raw, Path(scratch, "corpus"))
        corpus = Corpus(Path(scratch, "corpus"))
        return learn_shortlist(corpus, Lexicon.learn(corpus))


def pack(run: StoredModel, shortlist: Shortlist, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    description = run.description.model_copy(update={"long_source": LONG_SOURCE})
    save_model(folder, description, run.vocabularies, in_8_bits(run.arrays()), shortlist)


if __name__ == "__main__":
    main()
