"""On a CUDA GPU: training beside a plain `torch.nn.Transformer` loop, and decoding beside transformers' `generate`.

python benchmarks/gpu.py DATA [training] [decoding]
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import sacrebleu
import torch
from common import NMTX, read, show, timed, write
from gpu_peers import Generate, PlainLoop

from nmtx import Translator
from nmtx.data.augmentation import Augmentation
from nmtx.data.corpus import Corpus
from nmtx.data.lexicon import Lexicon
from nmtx.data.packing import packed
from nmtx.data.stream import BatchStream, Pools, Position
from nmtx.model.transformer import Transformer
from nmtx.store.model_folder import StoredModel
from nmtx.training.fit import spellings_of
from nmtx.training.hardware import claim_hardware
from nmtx.training.plan import make_plan
from nmtx.training.settings import Settings
from nmtx.training.step.stepper import Stepper

# The paper's warm-up and batch would need far longer to give sentences of the right length.
QUICK_BASE = "recipe: {batch_tokens: 8192, warmup_steps: 400, adam_rate: 0.0007, dropout: 0.2}"
BATCHES = {"small": [8192, 32_768], "base": [25_000]}


def training(preset: str, batch: int, corpus: Corpus) -> None:
    """Ours includes making its batches. The plain loop's are made ahead, sorted by length."""
    with claim_hardware("cuda") as hardware:
        plan = make_plan(
            Settings(network={"preset": preset}, recipe={"batch_tokens": batch}), corpus, hardware.power(), None
        )
    recipe = plan.recipe
    model = Transformer(plan.network, recipe.dropout)
    spellings = spellings_of(model, corpus, hardware) if recipe.spelling_features else None
    stepper = Stepper(model, recipe, hardware, 1, spellings)
    augmentation = Augmentation(Lexicon.learn(corpus), corpus.vocabularies, recipe.subword_dropout)
    pools = Pools(corpus, augmentation, recipe.batch_tokens // recipe.micro_batches, 1, packed)
    stream = BatchStream(pools, Position(), helped=True)
    plain = PlainLoop(plan.network, recipe.dropout)
    ready = BatchStream(Pools(corpus, None, recipe.batch_tokens, 1), Position()).take(20)

    def ours(step: int) -> int:
        batches = stream.take(recipe.micro_batches)
        stepper.update(batches, step, rate=0.1)
        return sum(batch.tokens for batch in batches)

    def theirs(step: int) -> int:
        plain.update(chosen := ready[step % len(ready)])
        return chosen.tokens

    def rate(update, seconds: float) -> float:
        start, tokens, step = time.perf_counter(), 0, 0
        while step < len(ready) or time.perf_counter() - start < seconds:
            tokens += update(step := step + 1)
        torch.cuda.synchronize()
        return tokens / (time.perf_counter() - start)

    # The first stretch warms up, and uses up any batches that were made ahead of time.
    our_rate, peer_rate = ([rate(update, seconds) for seconds in (2.5, 3)][-1] for update in (ours, theirs))
    stream.close()
    facts = {"batch": recipe.batch_tokens, "pieces": plan.network.target_vocabulary}
    show(training=preset, **facts, nmtx=round(our_rate), peer=round(peer_rate), ratio=our_rate / peer_rate)


def decoding(model: Path, multi30k: Path) -> None:
    ours, peer = Translator(model, device="cuda"), Generate(StoredModel(model))
    test, references = read(multi30k / "test.en"), [read(multi30k / "test.de")]
    outputs = {"nmtx": ours.translate(test), "peer": peer.translate(test, 4, 1000)}
    show(work="BLEU", **{name: sacrebleu.corpus_bleu(out, references).score for name, out in outputs.items()})

    def rate(translate, lines: list[str]) -> float:
        start = time.perf_counter()
        translate(lines)
        return len(lines) / (time.perf_counter() - start)

    def race(work: str, lines: list[str], our_way, peer_ways: dict) -> None:
        best = max(peer_ways, key=lambda name: rate(peer_ways[name], lines))
        rates = [(rate(our_way, lines), rate(peer_ways[best], lines)) for _ in range(2)]
        our_rate, peer_rate = map(max, zip(*rates, strict=True))
        show(work=work, nmtx=round(our_rate), peer=round(peer_rate), peer_batch=best, ratio=our_rate / peer_rate)

    lines = list(dict.fromkeys(read(multi30k / "dev.en") + test))
    for beam in (4, 1):
        ways = {batch: partial(peer.translate, beam=beam, batch=batch) for batch in (256, 512, 2048)}
        race(f"a file, beam {beam}", lines, partial(ours.translate, beam=beam), ways)
    exact = Translator(model, engine="torch", device="cuda")
    show(work="a file, beam 4, with no pruning", nmtx=round(max(rate(exact.translate, lines) for _ in range(2))))
    singly = {1: partial(peer.translate, beam=4, batch=1)}
    race("one sentence a call", test[:10], lambda lines: [ours.translate([line]) for line in lines], singly)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds multi30k/")
    parser.add_argument("cases", nargs="*", default=["training", "decoding"])
    parser.add_argument("--keep", type=Path, help="keep the corpora and the model in this folder, or use them again")
    args = parser.parse_args()
    multi30k = args.data / "multi30k"
    torch.backends.cuda.enable_cudnn_sdp(False)  # For the peers too: it plans anew for each shape, which is far slower.
    with tempfile.TemporaryDirectory() as scratch:
        work = args.keep or Path(scratch)
        work.mkdir(exist_ok=True)
        for preset, subwords in [("small", "{source: 5000, target: 5000}"), ("base", "{shared: 37000}")]:
            config = write(work / "prep.yaml", [f"subwords: {subwords}"])
            files = multi30k / "train.en", multi30k / "train.de"
            if not (work / preset).exists():
                timed(*NMTX, "prep", *files, "--config", config, "-o", work / preset)
            if "training" in args.cases:
                for batch in BATCHES[preset]:
                    training(preset, batch, Corpus(work / preset))
        if "decoding" in args.cases:
            torch.cuda.empty_cache()
            options = ["--preset", "base", "--steps", 1500, "--config", write(work / "base.yaml", [QUICK_BASE])]
            if not (work / "model").exists():
                timed(*NMTX, "train", work / "base", *options, "-o", work / "model")
            decoding(work / "model", multi30k)


if __name__ == "__main__":
    main()
