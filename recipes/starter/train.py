"""Train the bundled starter model. Run the same command again to resume.

    python recipes/starter/train.py DATA [--time 105m] [--work FOLDER] [-o FOLDER]

DATA holds tatoeba/ and starter/, as docs/benchmarks.md describes them.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from mix import write_mix

from nmtx.store.model_folder import StoredModel, save_model
from nmtx.training.settings import Settings

# The source vocabulary is large because it costs no time in decoding, and holds the commoner dictionary words whole.
CHOICES = {
    "subwords": {"source": 20_000, "target": 8_000},
    "network": {"d_model": 192, "d_ff": 576, "heads": 4, "encoder_layers": 5, "decoder_layers": 2},
    "recipe": {"batch_tokens": 4096, "dropout": 0.12, "subword_dropout": 0.1, "weight_decay": 0.1},
}
LONG_SOURCE = 32  # Cutting sentences sooner than the corpus's own 46 did better on the second dev set.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--time", default="105m", help="the training budget")
    parser.add_argument("--work", type=Path, default=Path("build/starter"), help="for the corpora and the run")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/starter/packed"))
    args = parser.parse_args()
    work = args.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    corpora, valid = write_mix(args.data, work)
    # A limit on epochs that is never reached turns early stopping off.
    settings = Settings(corpora=corpora, valid=valid, budget={"time": args.time, "epochs": 100}, **CHOICES)
    (work / "config.yaml").write_text(settings.to_yaml(), encoding="utf-8")
    command = [sys.executable, "-m", "nmtx", "train", "--config", work / "config.yaml", "-o", work / "run"]
    if status := subprocess.run(command).returncode:
        sys.exit(status)
    pack(StoredModel(work / "run"), args.output)
    print(f"The model is in {args.output}. To bundle it, copy its files to src/nmtx/store/starter.")


def pack(model: StoredModel, folder: Path) -> None:
    """Half precision halves the wheel, and is still far finer than the int8 that translating uses."""
    folder.mkdir(parents=True, exist_ok=True)
    description = model.description.model_copy(update={"long_source": LONG_SOURCE})
    save_model(folder, description, model.vocabularies, {k: v.astype(np.float16) for k, v in model.arrays().items()})


if __name__ == "__main__":
    main()
