import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings
from safetensors.torch import load_file

from nmtx import Translator
from nmtx.model.config import ModelConfig
from nmtx.model.transformer import Transformer
from nmtx.training.reporting.reporter import Silence
from nmtx.training.run import train
from nmtx.training.settings import Settings

settings.register_profile("nmtx", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("nmtx")

# The tests compare float32 results, so they hide any GPU. Those in test_cuda.py are run apart, with NMTX_TEST_CUDA=1.
if not os.environ.get("NMTX_TEST_CUDA"):
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"

EXAMPLES = Path(__file__).parent.parent / "examples"
SMALL = {"d_model": 32, "d_ff": 64, "heads": 2, "encoder_layers": 1, "decoder_layers": 1}
NMTX = [sys.executable, "-m", "nmtx"]
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    os.environ["NMTX_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("NMTX_MODEL", None)


@pytest.fixture(scope="session")
def model(tmp_path_factory, private_environment):
    """A Chinese-English model that has learned the example corpus."""
    folder = tmp_path_factory.mktemp("model") / "model"
    network = {**SMALL, "d_model": 64, "d_ff": 128, "encoder_layers": 2}
    train(settings_for(EXAMPLES / "train.zh", EXAMPLES / "train.en", network=network, budget={"epochs": 24}), folder)
    return folder


@pytest.fixture(scope="session")
def translator(model):
    return Translator(model)


class Notes(Silence):
    text = ""

    def note(self, text):
        self.text += text + "\n"


def weights(folder):
    return load_file(folder / "model.safetensors")


def assert_same(one, other, tolerance=0.0):
    torch.testing.assert_close(weights(one), weights(other), atol=tolerance, rtol=0)


def settings_for(source, target=None, **values):
    return Settings(**{"corpora": [{"source": source, "target": target}], "network": SMALL, **values})


def nmtx(*arguments, text=b"", **options):
    """Run the command. Whatever goes wrong, it must not show a traceback."""
    text = text.encode() if isinstance(text, str) else text
    done = subprocess.run([*NMTX, *map(str, arguments)], input=text, capture_output=True, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def write(path, lines):
    path.write_bytes("".join(line + "\n" for line in lines).encode())
    return path


def example(name):
    return (EXAMPLES / name).read_text(encoding="utf-8").splitlines()


def random_network(**values):
    torch.manual_seed(0)
    sizes = {"source_vocabulary": 40, "target_vocabulary": 40, **SMALL, "encoder_layers": 2, "decoder_layers": 2}
    network = Transformer(ModelConfig(**sizes | values)).eval()
    for parameter in network.parameters():
        if parameter.ndim == 1:  # So that a forgotten gain or bias shows.
            parameter.data += 0.2 * torch.randn_like(parameter)
    return network


def made_up_words(count, seed):
    dice = random.Random(seed)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return dice.sample(sorted({"".join(dice.choices(syllables, k=2)) for _ in range(count * 4)}), count)
