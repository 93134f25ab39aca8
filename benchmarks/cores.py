"""How translating a large input scales with the cores, and how much of the work is serial.

    python benchmarks/cores.py DATA [MODEL]

The serial share is the calling process's CPU time, over that and its workers' together.
"""

import argparse
import multiprocessing
import os
import time
from pathlib import Path

from common import read, show

from nmtx import Translator

LINES = 8_000


def workers_seconds() -> float:
    fields = (Path(f"/proc/{each.pid}/stat").read_text().split() for each in multiprocessing.active_children())
    return sum(int(each[13]) + int(each[14]) for each in fields) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("model", nargs="?", default="starter")
    args = parser.parse_args()
    lines, cores = read(args.data / "tatoeba/train.zh"), os.sched_getaffinity(0)
    together = Translator(args.model)
    together.translate(lines[-LINES - 2_000 :], beam=1)  # Its workers start here.
    os.sched_setaffinity(0, [min(cores)])
    alone = Translator(args.model)
    os.sched_setaffinity(0, cores)
    for beam in (4, 1):
        seconds = {alone: [], together: []}
        for translator in [alone, together] * 2:
            start, own, others = time.perf_counter(), time.process_time(), workers_seconds()
            translator.translate(lines[:LINES], beam)
            seconds[translator].append(time.perf_counter() - start)
        own, others = time.process_time() - own, workers_seconds() - others
        one, every = (LINES / min(each) for each in seconds.values())
        rates = {"one_core": round(one), "all_cores": round(every), "ratio": every / one}
        show(beam=beam, cores=len(cores), **rates, serial_percent=100 * own / (own + others))


if __name__ == "__main__":
    main()
