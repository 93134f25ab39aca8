"""Timing whole commands, as a user would run them."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

NMTX = [str(Path(sys.executable).with_name("nmtx"))]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # Peak resident memory of the largest process.


def timed(*command, stdin=None, stdout=None, **options) -> Cost:
    """Run a command to its end. Its messages are shown only if it fails."""
    with open(stdin or os.devnull, "rb") as source, open(stdout or os.devnull, "wb") as sink:  # noqa: PTH123
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdin=source, stdout=sink, stderr=subprocess.PIPE, **options
        )
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed:\n{messages[-3000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def read(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def write(path: Path, lines) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in lines)
    return path


def translate(model: Path, source: Path, *options: str) -> list[str]:
    done = subprocess.run([*NMTX, "translate", source, "-m", model, *options], capture_output=True, check=True)
    return done.stdout.decode().splitlines()


def show(**row) -> None:
    rounded = {key: round(value, 2) if isinstance(value, float) else value for key, value in row.items()}
    print(json.dumps(rounded, ensure_ascii=False), flush=True)


def chosen_parts(description: str, *parts: Callable) -> tuple[Path, list[Callable]]:
    """The data folder and the parts that the command line names; by default, all."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/ and ntrex/")
    parser.add_argument("parts", nargs="*", default=list(by_name), help=", ".join(by_name))
    args = parser.parse_args()
    return args.data, [by_name[name] for name in args.parts]
