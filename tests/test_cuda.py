"""Run with `NMTX_TEST_CUDA=1 pytest tests/test_cuda.py`, on a machine with a CUDA GPU."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from conftest import NMTX, example, nmtx, random_network, settings_for, write
from test_packing import random_pairs
from test_train import FILES, at_step, plan_of, weights

from nmtx import Translator
from nmtx.data.packing import packed
from nmtx.decode.constraints import Constraints
from nmtx.decode.search import Search
from nmtx.decode.torch_engine import TorchEngine
from nmtx.text.tokens import END, FIRST_ORDINARY
from nmtx.training.hardware import Hardware
from nmtx.training.plan import Recipe
from nmtx.training.run import train
from nmtx.training.step.stepper import Stepper
from nmtx.translate import engine_choice

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU and NMTX_TEST_CUDA=1")


def stepper_on(device, dropout=0.0, **form):
    rates = {"learning_rate": 0.01, "adam_rate": 0.001, "weight_decay": 0.0, "warmup_steps": 1}
    noise = {"dropout": dropout, "subword_dropout": 0.0, "label_smoothing": 0.1}
    recipe = Recipe(optimizer="muon", batch_tokens=512, micro_batches=2, **rates, **noise)
    network = random_network(**form).train()
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = dropout
    return Stepper(network, recipe, Hardware(torch.device(device), cores=1), seed=1)


def gradient(stepper, batches, step=1):
    stepper.optimizer.gradients.zero_()
    stepper._accumulate(batches, step)
    scale = stepper._loss_scale.value if stepper._loss_scale else 1
    return (stepper.optimizer.gradients / scale).cpu()


def flat_weights(folder):
    return torch.cat([each.flatten() for _, each in sorted(weights(folder).items())])


def batches_of(tokens, pairs=400):
    return list(packed(*random_pairs(pairs), tokens, np.random.default_rng(0)))


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"rotary": True},
        {"norm": "post", "bias": True, "output_bias": True},
        {"d_model": 36, "target_vocabulary": 43},
    ],
)
@pytest.mark.parametrize(("bfloat16", "tolerance"), [(True, 0.05), (False, 0.01)])
def test_replayed_gradients_equal_the_cpus(monkeypatch, form, bfloat16, tolerance):
    cpu = stepper_on("cpu", **form)
    with monkeypatch.context() as patch:
        patch.setattr(Hardware, "bfloat16", bfloat16)
        gpu = stepper_on("cuda", **form)
    for batches in zip(batches_of(256)[:4], batches_of(512), strict=False):  # Two shapes, in turn.
        exact = gradient(cpu, batches)
        assert (gradient(gpu, batches) - exact).norm() / exact.norm() < tolerance


def test_replayed_dropout_depends_on_the_step_alone():
    stepper, batches = stepper_on("cuda", dropout=0.3), batches_of(512)[:1]
    first, other, again = (gradient(stepper, batches, step) for step in (1, 2, 1))
    assert (first - again).norm() < 0.01 * first.norm() < 0.1 * (first - other).norm()


def test_a_step_never_waits_for_the_gpu():
    stepper, batches = stepper_on("cuda"), batches_of(512)[:2]
    stepper.update(batches, 1, 1.0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = stepper.update(batches, 2, 1.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


def test_running_out_of_memory_splits_the_batch_and_keeps_the_gradient():
    batches, form = batches_of(60_000, 5000), {"d_model": 256, "d_ff": 8192}

    def momentum(stepper):
        for step in (1, 2):
            stepper.update(batches, step, rate=0.0)
        return stepper.optimizer._momentum.cpu(), stepper._splits

    expected, _ = momentum(stepper_on("cuda", **form))
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2e9 / torch.cuda.get_device_properties().total_memory)
    try:
        found, splits = momentum(stepper_on("cuda", **form))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert splits > 1 and (found - expected).norm() < 0.03 * expected.norm()


@pytest.mark.parametrize(("first", "second"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_either_device(tmp_path, monkeypatch, first, second):
    settings = settings_for(*FILES, budget={"steps": 20}, recipe={"dropout": 0.1})
    at_step(monkeypatch, 13, lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path / "resumed", first)
    stopped = flat_weights(tmp_path / "resumed")
    train(settings, tmp_path / "resumed", second)
    log = (tmp_path / "resumed" / "log.jsonl").read_text()
    assert '"resume"' in log and '"finish"' in log
    if first == second:
        train(settings, tmp_path / "unbroken", first)
        resumed, unbroken = (flat_weights(tmp_path / name) for name in ("resumed", "unbroken"))
        assert (resumed - unbroken).norm() < 0.1 * (unbroken - stopped).norm()


def test_a_model_learns_on_the_gpu_and_translates_on_both(model):
    assert plan_of(model).recipe.micro_batches == 1
    for device in ("cpu", "cuda"):
        assert nmtx("translate", "-m", model, "--device", device, text="她喜欢猫。").stdout == "She likes cats.\n"


@pytest.mark.parametrize("beam", [1, 4])
def test_half_precision_agrees_with_the_cpu(beam):
    lines = [*example("train.zh")[:200], "请访问 https://example.org/a_b 。我有25本书。"]
    cpu, gpu = (Translator("starter", engine="torch", device=each).translate(lines, beam) for each in ("cpu", "cuda"))
    assert sum(map(str.__eq__, cpu, gpu)) >= 0.98 * len(lines) and cpu[-1] == gpu[-1]


def test_the_largest_batch_fits_the_kernels():
    engine = TorchEngine.on(torch.device("cuda"), random_network(target_vocabulary=FIRST_ORDINARY + 40))
    sources = [[END]] * engine.batch_tokens
    found = Search(beam=4).run(engine, sources, [Constraints(source, 3) for source in sources])
    assert len({tuple(each[0].tokens) for each in found}) == 1


def test_a_large_input_moves_to_the_gpu(monkeypatch):
    monkeypatch.setattr(engine_choice, "_WORK_WORTH_A_GPU", 1e6)
    translator, lines = Translator("starter"), ["我喜欢猫。"] * 200
    alone = translator.translate(lines[:1])
    assert not hasattr(translator._engines._engine, "model")
    assert translator.translate(lines) == alone * 200 and translator._engines._engine.model.output.weight.is_cuda


@pytest.mark.skipif(sys.platform == "win32", reason="signals a process group")
def test_a_signal_to_the_whole_job_saves_the_run(tmp_path):
    log, corpus = tmp_path / "model" / "log.jsonl", {"source": FILES[0], "target": FILES[1], "weight": 50}
    config = write(tmp_path / "c.yaml", [settings_for(*FILES, corpora=[corpus], budget={"time": "1h"}).to_yaml()])
    command = [*NMTX, "train", "--config", config, "-o", log.parent]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as job:
        while job.poll() is None and not (log.exists() and '"train"' in log.read_text()):
            time.sleep(0.1)
        os.killpg(job.pid, signal.SIGTERM)
        messages = job.communicate(timeout=60)[1]
    assert job.returncode == 130 and "the same command resumes" in messages
    assert "Traceback" not in messages and "Warning" not in messages
