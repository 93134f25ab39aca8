"""Time to quality: nmtx beside Eole on Tatoeba, with a plot of BLEU against wall-clock time.

    python benchmarks/race.py DATA --eole-python EOLE_ENV/bin/python --eole-script run_eole.py

Eole's time is its training process alone. Ours is the whole command, with start-up and BPE.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import sacrebleu
from common import NMTX, read, show, timed, translate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--eole-python", required=True, help="the Python of an environment with Eole")
    parser.add_argument("--eole-script", required=True, help="trains Eole, and prints seconds and BLEU as JSON")
    parser.add_argument("--eole-config", default=Path(__file__).with_name("eole.yaml"))
    parser.add_argument("--steps", type=int, nargs="+", default=[3000], help="Eole's runs; the last sets our budgets")
    parser.add_argument("--fractions", type=int, nargs="+", default=[10], help="10 is a tenth of Eole's time")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--plot", type=Path, default=Path("race.svg"))
    args = parser.parse_args()
    data = args.data / "tatoeba"

    points = {"Eole": [], "nmtx": []}
    for steps in args.steps:
        command = [args.eole_python, args.eole_script, "--steps", str(steps), "--config", args.eole_config]
        result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        show(toolkit="Eole", **result)
        points["Eole"].append((result["seconds"], result["bleu"]))
    for fraction in args.fractions:
        budget = f"{int(points['Eole'][-1][0] / fraction)}s"
        for seed in args.seeds:
            with tempfile.TemporaryDirectory() as model:
                files = data / "train.zh", data / "train.en"
                cost = timed(*NMTX, "train", *files, "--time", budget, "--seed", seed, "-o", model)
                bleu = sacrebleu.corpus_bleu(translate(model, data / "test.zh"), [read(data / "test.en")]).score
            show(toolkit="nmtx", budget=budget, seed=seed, seconds=cost.seconds, bleu=bleu)
            points["nmtx"].append((cost.seconds, bleu))
    plot(points, args.plot)


def plot(points: dict[str, list[tuple[float, float]]], path: Path) -> None:
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
    for (name, runs), marker in zip(points.items(), "so", strict=True):
        axes.scatter(*zip(*runs, strict=True), label=name, marker=marker, zorder=2)
    axes.axhline(points["Eole"][-1][1], linestyle=":", color="grey", zorder=1)
    axes.set(xlabel="Wall-clock seconds (each point is a whole run)", ylabel="BLEU, Tatoeba test", xlim=0)
    axes.legend()
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    main()
