"""Whole commands on small and large inputs: start-up, memory, and how both grow.

python benchmarks/commands.py DATA MODEL [PART ...]
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from common import NMTX, read, show, timed, write


def joined(data: Path, work: Path, count: int, languages=("zh", "en")) -> list[Path]:
    """Generated pairs, nearly all distinct: two Tatoeba pairs joined."""
    paths = []
    for language in languages:
        lines, dice = read(data / "tatoeba" / f"train.{language}"), random.Random(0)
        rows = (f"{dice.choice(lines)} {dice.choice(lines)}" for _ in range(count))
        paths.append(write(work / f"{count}.{language}", rows))
    return paths


def start(data: Path, model: Path, work: Path) -> None:
    command, hello = [*NMTX, "translate", "-m", model], write(work / "hello", ["你好"])
    options = {"stdin": hello, "env": os.environ | {"NMTX_CACHE": str(work / "cache")}}
    show(work="one line, first use", **timed(*command, **options)._asdict())
    show(work="one line", **min(timed(*command, **options) for _ in range(7))._asdict())
    show(work="--help", **min(timed(*NMTX, "--help") for _ in range(3))._asdict())


def starter(data: Path, model: Path, work: Path) -> None:
    start(data, "starter", work)


def documents(data: Path, model: Path, work: Path) -> None:
    for count in (1_000, 10_000):
        lines = read(data / "tatoeba/train.zh")[:count]
        timed(*NMTX, "translate", "--text", lines[0], "-m", model)  # So that no row pays for first use.
        cues = (f"{n}\n00:00:01,000 --> 00:00:02,000\n<i>{line}</i>\n" for n, line in enumerate(lines, start=1))
        messages = (
            f'msgctxt "{n}"\nmsgid {json.dumps(line, ensure_ascii=False)}\nmsgstr ""\n' for n, line in enumerate(lines)
        )
        for name, rows in [("a.txt", lines), ("a.srt", cues), ("a.po", messages)]:
            cost = timed(*NMTX, "translate", write(work / name, rows), "-m", model)
            show(work=f"translate {name}", texts=count, **cost._asdict())


def explain(data: Path, model: Path, work: Path) -> None:
    for text in ("我喜欢猫。", "".join(read(data / "tatoeba/train.zh")[:10])):
        cost = timed(*NMTX, "explain", text, "-m", model, "--html", work / "page.html")
        show(work="explain", characters=len(text), page=(work / "page.html").stat().st_size / 1e6, **cost._asdict())


def stream(data: Path, model: Path, work: Path) -> None:
    """Nine lines in ten are numbers, which are copied, so that a million lines take a minute."""
    lines = read(data / "tatoeba/train.zh")
    for count in (100_000, 1_000_000):
        source = write(work / "stream", (str(n) if n % 10 else lines[n // 10 % len(lines)] for n in range(count)))
        show(
            work="translate, greedy",
            lines=count,
            **timed(*NMTX, "translate", source, "-m", model, "--beam=1")._asdict(),
        )


def long_lines(data: Path, model: Path, work: Path) -> None:
    text = "".join(line[:-1] + "，" for line in read(data / "tatoeba/train.zh"))
    for size in (10_000, 100_000):
        cost = timed(*NMTX, "translate", write(work / "line", [text[:size]]), "-m", model)
        show(work="one line with no full stop", characters=size, **cost._asdict())


def score(data: Path, model: Path, work: Path) -> None:
    for count in (10, 100_000):
        (reference,) = joined(data, work, count, ["en"])
        system = write(work / "system", (line.replace("the", "a") for line in read(reference)))
        peer = [Path(sys.executable).with_name("sacrebleu"), reference, "-i", system, "-m", "bleu", "chrf"]
        for name, command in [("nmtx score", [*NMTX, "score", system, "--ref", reference]), ("sacrebleu", peer)]:
            show(work=name, lines=count, **min(timed(*command) for _ in range(7 if count == 10 else 1))._asdict())

        cost = timed(*NMTX, "score", reference, system, "--ref", reference, "--worst=5")
        show(work="nmtx score, two systems", lines=count, **cost._asdict())


def prep(data: Path, model: Path, work: Path, counts=(10, 100_000)) -> None:
    for count in counts:
        files = joined(data, work, count)
        with MemoryWatch() as watch:
            cost = timed(*NMTX, "prep", *files, "-o", work / "corpus", "--overwrite")
        show(work="prep", pairs=count, **cost._asdict(), megabytes_with_workers=watch.peak)


def large(data: Path, model: Path, work: Path) -> None:
    prep(data, model, work, (1_000_000, 10_000_000))
    log, began = work / "model/log.jsonl", time.perf_counter()
    with subprocess.Popen([*NMTX, "train", work / "corpus", "-o", log.parent], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (log.exists() and '"train"' in log.read_text()):
            time.sleep(0.1)
        seconds, heap = time.perf_counter() - began, status_megabytes(process.pid, "RssAnon")
        process.kill()
    show(work="train, to its first report", seconds=seconds, heap_megabytes=heap)


class MemoryWatch(threading.Thread):
    """Samples the summed memory of all processes below this one."""

    peak, done = 0.0, False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.done = True
        self.join()

    def run(self):
        while not self.done:
            self.peak = max(self.peak, sum(status_megabytes(pid, "VmRSS") for pid in descendants(os.getpid())))
            time.sleep(0.1)


def descendants(pid: int) -> list[int]:
    try:
        children = [int(n) for path in Path(f"/proc/{pid}/task").glob("*/children") for n in path.read_text().split()]
    except OSError:
        return []
    return children + [each for child in children for each in descendants(child)]


def status_megabytes(pid: int, field: str) -> float:
    try:
        return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024
    except (OSError, IndexError):
        return 0.0


def main() -> None:
    parts = {
        part.__name__: part for part in (start, starter, documents, explain, stream, long_lines, score, prep, large)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("model", type=Path, help="a Chinese-English model of the default size")
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    args = parser.parse_args()
    for name in args.parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](args.data, args.model, Path(work))


if __name__ == "__main__":
    main()
