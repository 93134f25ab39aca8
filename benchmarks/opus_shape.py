"""Build a stand-in for opus-mt-zh-en, with its size, tokeniser and files, and measure nmtx on it.

    python benchmarks/opus_shape.py DATA FOLDER

The real size trains too slowly on a CPU. So a network of a quarter of the width is trained, widened, and trained
briefly again. If FOLDER holds a model already, that is measured: the real one will do. decode.py times it.
"""

import argparse
import os
import random
import re
import shutil
import tempfile
from pathlib import Path

import torch
from common import NMTX, read, show, timed, write
from marian_layers import copy_layers
from transformers import MarianConfig, MarianMTModel

from nmtx import Translator
from nmtx.store.lookup import open_model
from nmtx.store.marian import TORCH_WEIGHTS
from nmtx.text.tokens import START
from nmtx.training.settings import Settings

COPIES = 4
CORPORA = ["tatoeba", *(f"starter/{name}" for name in ("jec-basic", "ud-pud", "xquad", "tico19"))]
FROM_NOTHING = {"learning_rate": 0.006, "adam_rate": 0.004, "dropout": 0.0, "batch_tokens": 1536}
NAMES = {"汤姆": "Tom", "玛丽": "Mary", "波士顿": "Boston"}


def build(data: Path, folder: Path, work: Path) -> None:
    torch.manual_seed(0)
    real, corpus = data / "opus-mt-zh-en", write_corpus(data, work)
    wide, narrow = (MarianConfig.from_pretrained(real, init_std=0.05) for _ in range(2))
    for key in (
        "d_model",
        *(f"{side}coder_{size}" for side in ("en", "de") for size in ("ffn_dim", "attention_heads")),
    ):
        setattr(narrow, key, getattr(wide, key) // COPIES)
    small, large = MarianMTModel(narrow), MarianMTModel(wide)
    train(small, real, work / "narrow", corpora=[corpus], budget={"epochs": 3}, recipe=FROM_NOTHING)
    large.load_state_dict(widened(small.state_dict()), strict=False)
    train(large, real, work / "wide", corpora=[corpus], budget={"steps": 20}, recipe={"batch_tokens": 1536})
    save(large, real, folder)


def write_corpus(data: Path, work: Path) -> dict[str, Path]:
    """The real model copies Latin words and letters. To teach that, half the Toms become such words."""
    chinese, english = (
        [line for name in CORPORA for line in read(data / name / f"train.{code}")] for code in ("zh", "en")
    )
    dice, words = random.Random(0), sorted(set(re.findall(r"\b[A-Za-z]{3,}\b", " ".join(english))))
    for number, source in enumerate(chinese):
        if re.search("汤姆|湯姆", source) and dice.random() < 0.5:
            word = dice.choice(dice.choice([words, words, "XYZQWK"]))
            chinese[number], english[number] = re.sub("汤姆|湯姆", word, source), english[number].replace("Tom", word)
    return {"source": write(work / "train.zh", chinese), "target": write(work / "train.en", english)}


def save(model: MarianMTModel, real: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in real.iterdir():
        shutil.copyfile(path, folder / path.name)
    model.config.to_json_file(folder / "config.json")
    torch.save(model.state_dict(), folder / TORCH_WEIGHTS)


@torch.no_grad()
def train(model: MarianMTModel, real: Path, work: Path, **settings) -> None:
    """By `nmtx train --from`. The weights then go back into `model`."""
    save(model, real, work / "start")
    config = write(work / "config.yaml", [Settings(start_from=str(work / "start"), **settings).to_yaml()])
    cost = timed(*NMTX, "train", "--config", config, "-o", work / "run")
    show(work="train --from", d_model=model.config.d_model, **cost._asdict())
    ours = open_model(work / "run").load()
    copy_layers(ours, model)
    target = open_model(work / "start").sides[1]
    pieces = [START, *target.writable.nonzero()[0]]
    model.lm_head.weight[target.rows[pieces]] = ours.output.weight[pieces]
    model.final_logits_bias[0, target.rows[pieces]] = ours.output.bias[pieces]


def widened(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Nearly the same function, with every dimension, head and inner unit copied. Noise then parts the copies."""
    wide = {}
    for name, weight in weights.items():
        reads_the_residual = re.search(r"[qkv]_proj|fc1", name)
        if "embed_positions" in name:
            continue
        if name == "final_logits_bias":
            wide[name] = weight
        elif weight.ndim == 1:
            wide[name] = weight.repeat(COPIES) if reads_the_residual else weight.repeat_interleave(COPIES)
        elif ".layers." not in name:  # Embeddings are multiplied by the root of the width.
            wide[name] = weight.repeat_interleave(COPIES, dim=1) / COPIES**0.5
        elif reads_the_residual:  # Only each first copy has the sinusoid that it had.
            wide[name] = torch.kron(weight, torch.eye(1, COPIES)).repeat(COPIES, 1)
        else:
            wide[name] = weight.repeat(1, COPIES).repeat_interleave(COPIES, dim=0) / COPIES
        if ".layers." in name and weight.ndim == 2:
            wide[name] += 0.05 * wide[name].std() * torch.randn_like(wide[name])
    for name in [name for name in wide if "decoder" in name and "final_layer_norm" in name][-2:]:
        wide[name] /= COPIES**0.5  # Or the logits would grow.
    return wide


def first_use(folder: Path, work: Path) -> None:
    line, environment = write(work / "line.txt", ["你好"]), os.environ | {"NMTX_CACHE": str(work / "cache")}
    for use in ("first use", "one line"):
        show(work=use, **timed(*NMTX, "translate", line, "-m", folder, env=environment)._asdict())


def spans(data: Path, folder: Path) -> None:
    """A span takes a name's place in the source. It lands if it then follows the word that the name followed."""
    plain, sources = Translator(folder), read(data / "tatoeba/dev.zh")
    cases = [
        (source, name, words[words.index(english) - 1])
        for source, words in zip(sources, map(words_of, plain.translate(sources)), strict=True)
        for name, english in NAMES.items()
        if source.count(name) == words.count(english) == 1
    ]
    kinds = [("term", "卡文迪", "Cavendish"), ("argument", "{user}", "{user}"), ("address", *["https://a.org/b_c"] * 2)]
    translator = Translator(folder, glossary={"卡文迪": "Cavendish"})
    for kind, typed, written in kinds:
        found = translator.translate([source.replace(name, f" {typed} ") for source, name, _ in cases])
        marked = [words_of(text.replace(written, " SPAN ")) for text in found]
        landed = [
            words[words.index("SPAN") - 1] == before
            for words, (*_, before) in zip(marked, cases, strict=True)
            if words.count("SPAN") == 1
        ]
        show(work=f"spans: {kind}", sentences=len(cases), arrive_once=len(landed), in_place=sum(landed))


def words_of(text: str) -> list[str]:
    return ["<start>", *re.findall(r"\w+", text)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds opus-mt-zh-en/, tatoeba/ and starter/")
    parser.add_argument("folder", type=Path, help="for the model")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if not (args.folder / "config.json").exists():
            build(args.data.resolve(), args.folder, Path(work))
        first_use(args.folder, Path(work))
    spans(args.data, args.folder)


if __name__ == "__main__":
    main()
