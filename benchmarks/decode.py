"""Decoding speed beside CTranslate2 int8, on the same weights, text in to text out.

    python benchmarks/decode.py DATA MODEL...

Both get the same distinct sentences, already normalised and split. CTranslate2 runs with the best of
several thread and batch settings for each kind of work; nmtx runs with its defaults. The two take
turns, and each keeps its best time. The files are too short for nmtx to start worker processes; cores.py times those.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import ctranslate2
import sacrebleu
import sentencepiece
from common import NMTX, read, show

from nmtx import Translator
from nmtx.store.ctranslate2 import export_model
from nmtx.store.lookup import open_model
from nmtx.system.cpu import usable_cores
from nmtx.translate.segments import Segmenter


class Peer:
    def __init__(self, folder: Path, workers: int, ending: list[str], compute_type: str = "int8") -> None:
        """`ending` is the pieces that the model expects after each source."""
        self.ending = ending
        threads = {"inter_threads": workers, "intra_threads": max(1, usable_cores() // workers)}
        self.translator = ctranslate2.Translator(str(folder), compute_type=compute_type, **threads)
        self.source, self.target = (
            sentencepiece.SentencePieceProcessor(model_file=str(folder / name)) for name in ("source.spm", "target.spm")
        )

    def translate(self, lines: list[str], beam: int, batch: int = 64, length_penalty: float = 1) -> list[str]:
        rows = [self.source.encode(line, out_type=str) + self.ending for line in lines]
        longest = 3 * max(map(len, rows)) + 10  # So that a loop cannot cost it 256 steps.
        results = self.translator.translate_batch(
            rows, beam_size=beam, max_batch_size=batch, length_penalty=length_penalty, max_decoding_length=longest
        )
        return [self.target.decode(result.hypotheses[0]) for result in results]


class Contest:
    def __init__(self, model: Path, export: Path, rounds: int) -> None:
        # nmtx would cut long sentences into clauses. This copy does not, so that both decode them whole.
        model = shutil.copytree(model, export.with_suffix(".whole"))
        for config in model.glob("config.yaml"):  # A published model has none, and is not cut.
            config.write_text(re.sub(r"long_source: \d+", "long_source: 1000", config.read_text()))
        self.stored, self.rounds = open_model(model), rounds
        vocabularies = self.stored.vocabularies
        self.peer = partial(
            Peer, export, ending=[vocabularies.source.pieces[n] for n in vocabularies.encode_source([""])[0]]
        )
        export_model(self.stored, export)
        self.ours = Translator(model)
        self.peers = {workers: self.peer(workers) for workers in (usable_cores(), 1)}

    def sentences(self, lines: list[str]) -> list[str]:
        """Distinct lines that nmtx does not split further."""
        segmenter = Segmenter(self.stored.description, self.stored.vocabularies, None)
        segments = (segment for line in segmenter.split(list(zip(lines))) for segment in line if segment.ids)
        texts = list(dict.fromkeys(each.masked.as_typed() for each in segments))
        return [text for text, split in zip(texts, segmenter.split(list(zip(texts))), strict=True) if len(split) == 1]

    def file(self, work: str, lines: list[str], beam: int, per_token: bool = False) -> None:
        options = {
            f"{workers} workers, batch {batch}": partial(peer.translate, beam=beam, batch=batch)
            for workers, peer in self.peers.items()
            for batch in ((16, 32, 64, 128, 256) if workers > 1 else (64,))
        }
        self.ours = Translator(self.stored.folder)  # A new one, as earlier work counts towards starting processes.
        self.race(work, lines, partial(self.ours.translate, beam=beam), options, per_token)

    def singly(self, lines: list[str]) -> None:
        def each(translate):
            return lambda lines: [translate([line], beam=4)[0] for line in lines]

        options = {f"{usable_cores() // workers} threads": each(peer.translate) for workers, peer in self.peers.items()}
        self.race("one sentence a call, Python", lines, each(self.ours.translate), options)
        command = [*NMTX, "translate", "-m", self.stored.folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=-1) as process:

            def ask(lines, beam):
                process.stdin.write(lines[0].encode() + b"\n")
                process.stdin.flush()
                return [process.stdout.readline().decode()]

            ask(lines, 4)
            self.race("one sentence a call, our pipe against its Python", lines, each(ask), options)

    def race(self, work, lines, ours, options, per_token=False) -> None:
        def rate(translate, lines):
            start = time.perf_counter()
            output = translate(lines)
            seconds = time.perf_counter() - start
            pieces = sum(map(len, self.stored.vocabularies.target.encode(output)))
            return (pieces if per_token else len(lines)) / seconds

        trial = lines[: max(100, len(lines) // 4)]
        best = max(options, key=lambda name: max(rate(options[name], trial) for _ in range(2)))
        rates = [(rate(ours, lines), rate(options[best], lines)) for _ in range(self.rounds)]
        our_rate, peer_rate = map(max, zip(*rates, strict=True))
        unit = "output tokens/s" if per_token else "sentences/s"
        show(
            work=work,
            lines=len(lines),
            unit=unit,
            nmtx=round(our_rate),
            peer=round(peer_rate),
            peer_setting=best,
            ratio=our_rate / peer_rate,
        )

    def quality(self, source: list[str], reference: list[str]) -> None:
        exact = Translator(self.stored.folder, engine="torch")
        normal = list(map(self.stored.family.normalizer(self.stored.description.languages.source), source))
        together = self.ours.translate(source)
        outputs = {
            "int8": together,
            "float32_unpruned": exact.translate(source),
            "peer_int8": self.peers[1].translate(normal, 4),
            "int8_greedy": self.ours.translate(source, 1),
            "float32_greedy": exact.translate(source, 1),
        }
        show(work="BLEU", **{name: sacrebleu.corpus_bleu(out, [reference]).score for name, out in outputs.items()})
        plain = [text for text in self.sentences(source) if not any(c.isascii() and c.isalnum() for c in text)]
        show(
            work="lines that agree, %",
            alone_and_in_a_file=agreement(together, [self.ours.translate([line])[0] for line in source]),
            export_and_ours=agreement(
                exact.translate(plain, 1), self.peer(1, compute_type="float32").translate(plain, 1)
            ),
        )


def agreement(one: list[str], other: list[str]) -> float:
    return 100 * sum(map(str.__eq__, one, other)) / len(one)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/ and ntrex/")
    parser.add_argument("models", nargs="+", help="Chinese-English models")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--share", type=float, default=1, help="time only this share of the lines, for a large model")
    args = parser.parse_args()
    tatoeba = args.data / "tatoeba"
    for model in args.models:
        with tempfile.TemporaryDirectory() as work:
            show(model=model)
            contest = Contest(open_model(model).folder, Path(work) / "export", args.rounds)
            short = contest.sentences(read(tatoeba / "test.zh") + read(tatoeba / "dev.zh"))
            long = contest.sentences(read(args.data / "ntrex/test.zh")[:400])
            short, long, single = (each[: round(len(each) * args.share)] for each in (short, long, short[:300]))
            contest.file("short sentences, beam 4", short, 4)
            contest.file("short sentences, greedy", short, 1)
            contest.file("long sentences, beam 4", long, 4, True)
            contest.singly(single)
            contest.quality(read(tatoeba / "test.zh"), read(tatoeba / "test.en"))


if __name__ == "__main__":
    main()
