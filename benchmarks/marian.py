"""nmtx beside transformers, on a small Marian model with the real tokeniser and settings of opus-mt-zh-en.

python benchmarks/marian.py DATA
"""

import argparse
import random
import shutil
import tempfile
from pathlib import Path

import torch
from common import read, show
from transformers import GenerationConfig, MarianConfig, MarianMTModel, MarianTokenizer

from nmtx.decode.constraints import Constraints
from nmtx.decode.search import Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.store.lookup import open_model

STEPS = 700


def trained(folder: Path, tatoeba: Path) -> tuple[MarianMTModel, MarianTokenizer]:
    """Briefly, so that its beams mean something. Its <pad> is made likely, which a wrong softmax would show."""
    sizes = {"layers": 1, "ffn_dim": 128, "attention_heads": 4}
    sizes = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
    torch.manual_seed(0)
    model = MarianMTModel(MarianConfig.from_pretrained(folder, d_model=64, dropout=0.0, init_std=0.06, **sizes))
    model.generation_config, tokenizer = (
        GenerationConfig.from_pretrained(folder),
        MarianTokenizer.from_pretrained(folder),
    )
    pairs = [
        pair for pair in zip(read(tatoeba / "train.zh"), read(tatoeba / "train.en"), strict=True) if len(pair[0]) < 9
    ]
    dice, optimizer = random.Random(0), torch.optim.Adam(model.parameters(), 0.005, betas=(0.9, 0.98))
    for _ in range(STEPS):
        sources, targets = map(list, zip(*dice.sample(pairs, 24), strict=True))
        batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.final_logits_bias[0, tokenizer.pad_token_id] += 15
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    model.config.to_json_file(folder / "config.json")
    return model.eval(), tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds opus-mt-zh-en/, tatoeba/ and ntrex/")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as work:
        for path in (data / "opus-mt-zh-en").iterdir():
            shutil.copyfile(path, Path(work, path.name))
        model, tokenizer = trained(Path(work), data / "tatoeba")
        stored = open_model(Path(work))
        engine = TorchEngine(stored.load())
    normalize, rows = stored.family.normalizer(stored.description.languages.source), stored.sides[0].rows
    lines = read(data / "tatoeba/test.zh") + read(data / "ntrex/test.zh") + read(data / "ntrex/test.zh-Hant")
    sources = stored.vocabularies.encode_source(list(map(normalize, lines)))
    same = sum(
        rows[ours].tolist() == theirs for ours, theirs in zip(sources, tokenizer(lines)["input_ids"], strict=True)
    )
    show(work="source ids", lines=len(lines), same=same)

    sources, batch = sources[:200], tokenizer(lines[:200], padding=True, return_tensors="pt")
    theirs = model.generate(**batch, num_beams=4, max_length=30, output_scores=True, return_dict_in_generate=True)
    ours = [best for best, *_ in Search(4).run(engine, sources, [Constraints(row, 28, True) for row in sources])]
    texts = stored.vocabularies.target.decode([each.tokens for each in ours])
    compared = zip(
        texts,
        tokenizer.batch_decode(theirs.sequences, skip_special_tokens=True),
        ours,
        theirs.sequences_scores,
        strict=True,
    )
    gaps = [(text == other, found.score - score.item()) for text, other, found, score in compared]
    show(
        work="beam 4",
        lines=len(gaps),
        same_text=sum(is_same for is_same, _ in gaps),
        largest_score_gap=f"{max(abs(gap) for is_same, gap in gaps if is_same):.0e}",
        others_with_a_lower_score=sum(not is_same and gap < 0 for is_same, gap in gaps),
    )


if __name__ == "__main__":
    main()
